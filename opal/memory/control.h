// The words that guard one rank's memory in one window. Local peers map them with it.
#pragma once

#include "opal/base/mutex.h"
#include "opal/base/values.h"
#include "opal/memory/mapping.h"

namespace sluice {

// All zeros is the initial state.
struct Control {
  // No atomic holds the lock for more bytes than this at a time.
  static constexpr uint64_t kLongestHold = 256 << 10;

  // Held around every atomic operation, whoever applies it.
  alignas(kCacheLine) Mutex atomicity;
  // A batch waits until its target's phase has reached its origin's. The front end raises it.
  alignas(kCacheLine) std::atomic<uint32_t> phase{0};
  // When the rank was last seen to do nothing but wait, in any call, by the host's clock.
  std::atomic<Nanos> waiting_at{0};

  bool computes(Nanos now) const {
    return now - waiting_at.load(std::memory_order_relaxed) > 400 * kMillisecond;
  }
};

// How often one rank has entered a collective call. Two ranks share a cache line, so the transfer
// that lets one write also shows it the other's count.
struct alignas(kCacheLine / 2) Arrivals {
  std::atomic<uint32_t> count{0};
};

}  // namespace sluice
