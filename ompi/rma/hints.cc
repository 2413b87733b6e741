#include "ompi/rma/hints.h"

#include <algorithm>
#include <array>
#include <bit>
#include <sstream>

#include "opal/base/failure.h"
#include "sluice_version.h"

namespace sluice::rma {
namespace {

constexpr const char* kFlag = "true or false";
constexpr std::array kTable{
    HintInfo{"no_locks", kFlag, "The window refuses passive-target epochs"},
    HintInfo{"accumulate_ordering", "none, or a list of rar, raw, war and waw",
             "With none, the atomics of acc_single_intrinsic overlap. Batches keep every order "
             "at no cost"},
    HintInfo{"accumulate_ops", "same_op or same_op_no_op", "Only reported"},
    HintInfo{"same_size", kFlag, "Only reported: equal sizes are found, and stored once"},
    HintInfo{"same_disp_unit", kFlag, "Only reported, for the same reason"},
    HintInfo{"alloc_shared_noncontig", kFlag,
             "Each rank's part of a shared window starts on a page of its own. Read at creation, "
             "and all ranks must set it"},
    HintInfo{"acc_single_intrinsic", kFlag,
             "Atomics on 32- and 64-bit elements use UCP's atomics, on all ranks. Read at "
             "creation, and all ranks must set it"},
    HintInfo{"mpi_minimum_memory_alignment", "a power of two up to 1G",
             "The alignment of allocated memory. Read at creation"},
    HintInfo{"mpi_accumulate_granularity", "a size",
             "Only reported: one lock covers a rank's memory"},
    HintInfo{"sluice_read_cache", "true, false or check",
             "Serve small gets from other hosts out of the read cache. Read at creation"},
    HintInfo{"sluice_transport", "read only",
             "shm if the window lies within one host, and else the network's library: ucx or ofi"},
    HintInfo{"sluice_version", "read only", "Present if, and only if, Sluice serves the window"},
};
constexpr std::array<std::string_view, 4> kOrders{"rar", "raw", "war", "waw"};
constexpr int64_t kLargestAlignment = int64_t{1} << 30;

std::optional<unsigned> parse_ordering(std::string list) {
  if (list == "none") return 0;
  std::replace(list.begin(), list.end(), ',', ' ');
  std::istringstream words(list);
  unsigned orders = 0;
  for (std::string word; words >> word;) {
    const auto* order = std::find(kOrders.begin(), kOrders.end(), word);
    if (order == kOrders.end()) return {};
    orders |= 1U << (order - kOrders.begin());
  }
  return orders != 0 ? std::optional(orders) : std::nullopt;
}

std::string show_ordering(unsigned orders) {
  std::string list;
  for (size_t i = 0; i < kOrders.size(); ++i) {
    if (orders >> i & 1) list.append(list.empty() ? "" : ",").append(kOrders[i]);
  }
  return list.empty() ? "none" : list;
}

}  // namespace

std::span<const HintInfo> Hints::table() { return kTable; }

Hints::Hints(const Settings& settings)
    : no_locks(settings.no_locks != 0),
      ordering((1U << kOrders.size()) - 1),
      acc_single_intrinsic(settings.acc_single_intrinsic != 0),
      read_cache(settings.read_cache) {}

bool* Hints::flag(std::string_view key) {
  if (key == "no_locks") return &no_locks;
  if (key == "same_size") return &same_size;
  if (key == "same_disp_unit") return &same_disp_unit;
  if (key == "alloc_shared_noncontig") return &alloc_shared_noncontig;
  return key == "acc_single_intrinsic" ? &acc_single_intrinsic : nullptr;
}

bool Hints::assign(std::string_view key, const std::string& word) {
  const auto take = [](auto& field, const auto& value) {
    if (value) field = *value;
    return value.has_value();
  };
  if (bool* chosen = flag(key)) return take(*chosen, parse_flag(word));
  if (key == "accumulate_ordering") return take(ordering, parse_ordering(word));
  if (key == "sluice_read_cache")
    return take(read_cache, find_parameter("read_cache")->choice_of(word));
  if (key == "accumulate_ops") {
    return (word == "same_op" || word == "same_op_no_op") &&
           take(same_op, std::optional(word == "same_op"));
  }
  const auto bytes = parse_size(word);
  if (key == "mpi_accumulate_granularity") return bytes >= 0 && take(granularity, bytes);
  if (key != "mpi_minimum_memory_alignment") return true;
  return bytes > 0 && bytes <= kLargestAlignment &&
         std::has_single_bit<uint64_t>(bytes.value_or(0)) && take(alignment, bytes);
}

void Hints::set(std::string_view key, std::string_view typed) {
  Hints changed = *this;
  if (!changed.assign(key, plain_word(typed))) {
    note_ignored(key, typed,
                 text("it takes ", std::ranges::find(kTable, key, &HintInfo::key)->values));
  } else if (frozen_ && (changed.alloc_shared_noncontig != alloc_shared_noncontig ||
                         changed.acc_single_intrinsic != acc_single_intrinsic ||
                         changed.alignment != alignment || changed.read_cache != read_cache)) {
    note_ignored(key, typed, "only the window's creation reads it");
  } else {
    *this = std::move(changed);
  }
}

void Hints::note_ignored(std::string_view key, std::string_view typed, std::string_view reason) {
  ignored += text(ignored.empty() ? "" : "; ", "the hint ", key, '=', quote(typed),
                  " is ignored: ", reason);
}

const char* Hints::get(std::string_view key) {
  if (const bool* chosen = flag(key)) return *chosen ? "true" : "false";
  if (key == "accumulate_ops") return same_op ? "same_op" : "same_op_no_op";
  if (key == "accumulate_ordering") return (shown_ = show_ordering(ordering)).c_str();
  if (key == "mpi_minimum_memory_alignment") return (shown_ = std::to_string(alignment)).c_str();
  if (key == "mpi_accumulate_granularity") return (shown_ = std::to_string(granularity)).c_str();
  if (key == "sluice_read_cache") return find_parameter("read_cache")->choices[read_cache].data();
  if (key == "sluice_transport") return transport;
  return key == "sluice_version" ? SLUICE_VERSION : nullptr;
}

}  // namespace sluice::rma
