// Trying again what has failed: soon at first, then ever more rarely.
#pragma once

#include <algorithm>
#include <atomic>
#include <cstdint>

namespace sluice {

// Threads that race here can only move a try.
class Backoff {
 public:
  // Called for each chance to try. True for the 4th, then for the 8th after that, and so on.
  bool due() {
    constexpr uint32_t kLongest = 1 << 16;
    if (++passed_ < interval_) return false;
    passed_ = 0;
    interval_ = std::min(2 * interval_, kLongest);
    return true;
  }

 private:
  std::atomic<uint32_t> passed_{0};
  std::atomic<uint32_t> interval_{4};
};

}  // namespace sluice
