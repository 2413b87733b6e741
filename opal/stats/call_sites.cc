#include "opal/stats/call_sites.h"

#include <execinfo.h>
#include <link.h>

#include <algorithm>
#include <span>
#include <utility>

namespace sluice {
namespace {

struct Lookup {
  uintptr_t address;
  const char* file = nullptr;  // empty for the executable
};

// Unlike dladdr, this searches no table of symbols.
int find_file(dl_phdr_info* file, size_t /*size*/, void* data) {
  Lookup& lookup = *static_cast<Lookup*>(data);
  for (const ElfW(Phdr) & part : std::span(file->dlpi_phdr, file->dlpi_phnum)) {
    if (part.p_type != PT_LOAD || lookup.address - file->dlpi_addr - part.p_vaddr >= part.p_memsz)
      continue;
    lookup = {lookup.address - file->dlpi_addr, file->dlpi_name};
    return 1;
  }
  return 0;
}

bool is_runtime(std::string_view path) {
  constexpr std::array kStarts{"libsluice", "mca_",    "libmpi",   "libopen-pal",
                               "liboshmem", "libcaf_", "libarmci", "libasan"};
  const std::string_view name = path.substr(path.rfind('/') + 1);
  return std::ranges::any_of(kStarts, [=](const char* start) { return name.starts_with(start); });
}

thread_local Nanos last_poll = 0;
thread_local Nanos polled = 0;  // since the last request ended

}  // namespace

void note_runtime_poll(Nanos now) {
  constexpr Nanos kLongestGap = 100 * kMicrosecond;  // in a longer one, the program computed
  const Nanos gap = now - std::exchange(last_poll, now);
  if (gap < kLongestGap) polled += gap;
}

CodePlace find_caller() {
  std::array<void*, 32> stack;
  const int depth = backtrace(stack.data(), stack.size());
  for (void* return_address : std::span(stack).first(depth)) {
    Lookup lookup{reinterpret_cast<uintptr_t>(return_address) - 1};
    if (dl_iterate_phdr(find_file, &lookup) == 0 || is_runtime(lookup.file)) continue;
    return {*lookup.file ? lookup.file : "/proc/self/exe", lookup.address};
  }
  return {};
}

// Walking the stack takes microseconds. So after a window's first waits, a short one is taken with
// a chance in proportion to its length, and stands for those that were not.
void CallSites::note_wait(const char* call, Counter timer, Nanos waited) {
  constexpr uint64_t kAllTaken = 1000;
  constexpr Nanos kAlwaysTaken = 500 * kMicrosecond;
  double weight = 1;
  if (const Guard guard(mutex_); ++waits_ > kAllTaken && waited < kAlwaysTaken) {
    if (static_cast<Nanos>(random_() % kAlwaysTaken) >= waited) return;
    weight = static_cast<double>(kAlwaysTaken) / static_cast<double>(waited);
  }
  add(call, timer, {weight, weight * static_cast<double>(waited)});
}

void CallSites::add(const char* call, Counter timer, SiteCost more) {
  try {
    CallSite site{find_caller(), call, timer};
    const Guard guard(mutex_);
    SiteCost& cost = costs_[std::move(site)];
    cost = {cost.waits + more.waits, cost.nanos + more.nanos};
  } catch (const std::bad_alloc&) {
    // One sample less.
  }
}

void CallSites::note_request_wait(Nanos since) {
  const Nanos waited = std::min(std::exchange(polled, 0), last_poll - since);
  if (waited > 0) note_wait("MPI_Wait or MPI_Test", Counter::kFlushWaitNs, waited);
  last_poll = 0;
}

SiteCosts CallSites::costs() const {
  const Guard guard(mutex_);
  return costs_;
}

}  // namespace sluice
