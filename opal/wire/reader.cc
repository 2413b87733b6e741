#include "opal/wire/reader.h"

#include <algorithm>
#include <bit>

#include "opal/memory/apply_run.h"

namespace sluice::wire {
namespace {

bool well_formed(const Pattern& pattern) {
  const auto [action, element, op] = pattern.kind;
  if (action > Action::kCompareSwap || pattern.form > Form::kChecked || pattern.block == 0 ||
      static_cast<size_t>(element) >= kElements || static_cast<size_t>(op) >= kOps) {
    return false;
  }
  if (pattern.form == Form::kLine &&
      (action != Action::kGet || !std::has_single_bit(pattern.block - sizeof(LineExtent)))) {
    return false;
  }
  if (!pattern.kind.atomic()) return element == Element::kUint8;
  const uint32_t size = packed_bytes(element);
  if (action == Action::kCompareSwap) {
    return pattern.form == Form::kPlain && element <= Element::kDouble && pattern.block == size;
  }
  return kernels_for(element, op).narrow != nullptr &&
         (is_padded(element) ? pattern.block == size : pattern.block % size == 0);
}

uint64_t block_footprint(const Pattern& pattern) {
  return is_padded(pattern.kind.element) ? footprint(pattern.kind.element) : pattern.block;
}

class Reader {
 public:
  Reader(Bytes body, Regions& regions, std::span<std::byte> reply, ReaderState& state)
      : body_(body), reply_(reply), regions_(regions), state_(state) {}

  Fault read() {
    while (!body_.empty()) {
      order_mapped_accesses();
      if (!read_group()) break;
    }
    if (malformed_ || !reply_.empty()) fault_ = Fault::kMalformed;
    std::fill(reply_.begin(), reply_.end(), std::byte{});
    return fault_;
  }

 private:
  struct Claim {
    const std::byte* records;
    std::byte* results;
  };

  // Takes bytes from the body and room from the reply, or finds the batch malformed.
  bool claim(__uint128_t body_bytes, __uint128_t reply_bytes, Claim& claimed) {
    malformed_ = body_bytes > body_.size() || reply_bytes > reply_.size();
    if (malformed_) return false;
    claimed = {body_.data(), reply_.data()};
    body_ = body_.subspan(static_cast<size_t>(body_bytes));
    reply_ = reply_.subspan(static_cast<size_t>(reply_bytes));
    return true;
  }

  void refuse(std::byte* results, uint64_t bytes) {
    fault_ = Fault::kRange;
    std::fill_n(results, bytes, std::byte{});
  }

  bool read_group() {
    Claim head{};
    if (!claim(sizeof(Group), 0, head)) return false;
    const auto group = load<Group>(head.records);
    const Pattern pattern = Pattern::of(group.pattern);
    malformed_ = !well_formed(pattern);
    if (malformed_) return false;
    if (pattern.form == Form::kPlain) return read_plain(pattern, group.records);
    for (uint32_t i = 0; i < group.records; ++i) {
      if (!read_record(pattern)) return false;
    }
    return true;
  }

  bool read_record(const Pattern& pattern) {
    switch (pattern.form) {
      case Form::kSingleCopyKey:
      case Form::kRdmaKey: return read_key(pattern.form, pattern.block);
      case Form::kLine: return read_line(pattern.block - sizeof(LineExtent));
      default: return read_strided(pattern);
    }
  }

  bool read_plain(const Pattern& pattern, uint32_t records) {
    switch (pattern.kind.action) {
      case Action::kPut: return sweep<Action::kPut>(pattern, records);
      case Action::kGet: return sweep<Action::kGet>(pattern, records);
      case Action::kAccumulate: return sweep_accumulates(pattern, records);
      case Action::kFetchAccumulate: return sweep<Action::kFetchAccumulate>(pattern, records);
      case Action::kCompareSwap: return sweep<Action::kCompareSwap>(pattern, records);
    }
    return false;
  }

  // Adding one number is the commonest accumulate, and takes less time than the call of a kernel.
  bool sweep_accumulates(const Pattern& pattern, uint32_t records) {
    const Element element = pattern.kind.element;
    if (pattern.kind.op == Op::kSum && pattern.block == packed_bytes(element)) {
      if (element == Element::kDouble) return sweep<Action::kAccumulate, double>(pattern, records);
      if (is_integer(element) && pattern.block == sizeof(uint64_t))
        return sweep<Action::kAccumulate, uint64_t>(pattern, records);
      if (is_integer(element) && pattern.block == sizeof(uint32_t))
        return sweep<Action::kAccumulate, uint32_t>(pattern, records);
    }
    return sweep<Action::kAccumulate>(pattern, records);
  }

  // The action is a constant here, so the loop holds nothing but a check and the operation. With a
  // `Number`, each record adds one of that type.
  template <Action kAction, class Number = void>
  bool sweep(const Pattern& pattern, uint32_t records) {
    constexpr uint32_t kAhead = 24;  // records between a prefetch and its use
    const OpKind kind{kAction, pattern.kind.element, pattern.kind.op};
    const uint64_t block = pattern.block;
    const uint64_t reach = block_footprint(pattern);
    const uint64_t record_bytes = kOffsetBytes + kind.operand_bytes(block);
    const uint64_t result_bytes = kind.fetches() ? block : 0;
    Claim claimed{};
    if (!claim(__uint128_t{record_bytes} * records, __uint128_t{result_bytes} * records, claimed)) {
      return false;
    }
    std::byte* const base = regions_.base();
    const Kernel kernel = kernel_for(kind, block);
    const Regions::Starts starts = regions_.likely_starts(reach);
    auto [record, result] = claimed;
    const auto prefetch = [&](const std::byte* coming) {
      const std::byte* cells = displaced(base, load<uint64_t>(coming));
      kAction == Action::kGet ? __builtin_prefetch(cells) : prefetch_for_writing<0>(cells);
    };
    for (uint32_t i = 1; i < std::min(records, kAhead); ++i) prefetch(record + i * record_bytes);
    for (; records > 0; --records, record += record_bytes, result += result_bytes) {
      if (records > kAhead) prefetch(record + kAhead * record_bytes);
      const auto offset = load<uint64_t>(record);
      if (starts.include(offset) || regions_.covers(offset, reach)) [[likely]] {
        std::byte* const cells = displaced(base, offset);
        if constexpr (std::is_void_v<Number>) {
          apply(kind, kernel, cells, record + kOffsetBytes, result, block);
        } else {
          store<Number>(cells, load<Number>(cells) + load<Number>(record + kOffsetBytes));
        }
      } else {
        refuse(result, result_bytes);
      }
    }
    return true;
  }

  bool read_strided(const Pattern& pattern) {
    Claim head{};
    Claim data{};
    if (!claim(kOffsetBytes + sizeof(Stride), 0, head)) return false;
    const auto stride = load<Stride>(head.records + kOffsetBytes);
    const Run run{load<int64_t>(head.records), pattern.block, stride.blocks, stride.stride};
    if (pattern.form == Form::kFirstCheck || pattern.form == Form::kCheck)
      return check(pattern, run);
    const uint64_t operand_bytes = pattern.kind.operand_bytes(run.bytes());
    const uint64_t result_bytes = pattern.kind.fetches() ? run.bytes() : 0;
    // Work stays in proportion to the bytes that travel.
    malformed_ = operand_bytes == 0 && result_bytes == 0;
    if (malformed_ || !claim(operand_bytes, result_bytes, data)) return false;
    const bool vetoed = pattern.form == Form::kChecked && state_.check_failed;
    if (!vetoed && regions_.covers(run, block_footprint(pattern))) {
      apply_run(pattern.kind, regions_.base(), run, data.records, data.results);
    } else {
      refuse(data.results, result_bytes);
    }
    return true;
  }

  bool check(const Pattern& pattern, const Run& run) {
    malformed_ = run.blocks == 0 || run.bytes() > kLongestCheck;
    if (malformed_) return false;
    if (pattern.form == Form::kFirstCheck) state_.check_failed = false;
    state_.check_failed |= !regions_.covers(run, block_footprint(pattern));
    return true;
  }

  bool read_key(Form form, uint32_t bytes) {
    Claim claimed{};
    if (!claim(kOffsetBytes, bytes, claimed)) return false;
    const std::span answer(claimed.results, bytes);
    const AccessMethod method =
        form == Form::kRdmaKey ? AccessMethod::kRdma : AccessMethod::kSingleCopy;
    auto registration = regions_.registration(load<uint64_t>(claimed.records), method);
    if (registration && !registration->done()) {
      state_.pending_keys.push_back({std::move(registration), answer});
    } else {
      (registration ? registration->info() : RegionInfo{}).write_to(answer);
    }
    return true;
  }

  bool read_line(uint64_t bytes) {
    Claim claimed{};
    if (!claim(kOffsetBytes, sizeof(LineExtent) + bytes, claimed)) return false;
    const auto wanted = load<uint64_t>(claimed.records);
    const uint64_t first = wanted & ~(bytes - 1);
    std::byte* const line = claimed.results + sizeof(LineExtent);
    LineExtent extent{};
    if (regions_.covers(wanted, 1)) {
      const auto [start, size] = regions_.likely_starts(1);  // the region that was just found
      extent = {static_cast<uint32_t>(std::max(start, first) - first),
                static_cast<uint32_t>(std::min(start + size - first, bytes))};
      std::memcpy(line + extent.start, displaced(regions_.base(), first + extent.start),
                  extent.end - extent.start);
    }
    std::fill(line, line + extent.start, std::byte{});
    std::fill(line + extent.end, line + bytes, std::byte{});
    store(claimed.results, extent);
    return true;
  }

  Bytes body_;
  std::span<std::byte> reply_;
  Regions& regions_;
  ReaderState& state_;
  Fault fault_ = Fault::kNone;
  bool malformed_ = false;
};

}  // namespace

Fault apply_batch(Bytes body, Regions& regions, std::span<std::byte> reply, ReaderState& state) {
  return Reader(body, regions, reply, state).read();
}

}  // namespace sluice::wire
