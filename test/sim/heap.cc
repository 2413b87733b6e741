#include "test/sim/heap.h"

#include <algorithm>
#include <cstdlib>
#include <new>

#include "opal/base/values.h"

namespace {

using namespace sim;

// Precedes every allocation.
struct Receipt {
  void* block;
  int64_t bytes;
  int process;
};

void* allocate(size_t bytes, size_t alignment) {
  const size_t head = sluice::round_up(sizeof(Receipt), alignment);
  void* block = nullptr;
  if (posix_memalign(&block, alignment, head + bytes) != 0) throw std::bad_alloc();
  std::byte* start = static_cast<std::byte*>(block) + head;
  const Receipt receipt{block, static_cast<int64_t>(bytes), billed_process};
  sluice::store(start - sizeof receipt, receipt);
  if (receipt.process == kNobody) return start;
  HeapUse& use = heap_use[receipt.process];
  use.now += receipt.bytes;
  use.peak = std::max(use.peak, use.now);
  return start;
}

[[gnu::noinline]] void release(void* start) {
  if (!start) return;
  const auto receipt = sluice::load<Receipt>(sluice::displaced(start, 0 - sizeof(Receipt)));
  if (receipt.process != kNobody) heap_use[receipt.process].now -= receipt.bytes;
  std::free(receipt.block);
}

}  // namespace

void* operator new(size_t bytes) { return allocate(bytes, alignof(std::max_align_t)); }
void* operator new(size_t bytes, std::align_val_t alignment) {
  return allocate(bytes, static_cast<size_t>(alignment));
}
void operator delete(void* start) noexcept { release(start); }
void operator delete(void* start, size_t) noexcept { release(start); }
void operator delete(void* start, std::align_val_t) noexcept { release(start); }
void operator delete(void* start, size_t, std::align_val_t) noexcept { release(start); }
