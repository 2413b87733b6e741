// The GPU runtimes that the process has loaded. It may load one at any time, in any scope, and pass
// its memory to the very next call. Sluice never loads one itself, but keeps one that it has found.
#pragma once

#include "opal/device/gpu.h"

namespace sluice::device {
namespace detail {

using LoadCount = unsigned long long;  // of the libraries that the process has ever loaded

struct Watch {
  std::atomic<LoadCount*> loads;           // the dynamic linker's count, or else a zero
  std::atomic<LoadCount> loads_when_none;  // as it was when a search last found no runtime
};
[[gnu::visibility("hidden")]] extern Watch watch;

}  // namespace detail

// False if the process certainly has no runtime. It costs one comparison.
[[gnu::always_inline]] inline bool may_be_loaded() {
  const std::atomic_ref loads(*detail::watch.loads.load(std::memory_order_relaxed));
  return loads.load(std::memory_order_relaxed) !=
         detail::watch.loads_when_none.load(std::memory_order_relaxed);
}

// Searches the libraries, if any has been loaded since the last time.
bool any_loaded();

struct Memory {
  MemoryKind kind = MemoryKind::kHost;
  Gpu* gpu = nullptr;  // null for host memory
};
// Asks each runtime that any_loaded() has found.
Memory memory_at(const void* address);

}  // namespace sluice::device
