// Which of two ways of doing one thing has lately been the quicker.
#pragma once

#include <algorithm>
#include <array>
#include <chrono>
#include <cstdint>

namespace sluice {

// In seconds for each byte.
inline double cost_since(std::chrono::steady_clock::time_point start, uint64_t bytes) {
  const std::chrono::duration<double> took = std::chrono::steady_clock::now() - start;
  return took.count() / static_cast<double>(std::max<uint64_t>(bytes, 1));
}

// A way is judged by the better of its last two costs: the first after a change finds the caches
// cold, and any one may have been interrupted.
class QuickerWay {
 public:
  static constexpr uint32_t kUsesPerTrial = 128;

  // 0 or 1. Now and then the slower one, as it may have become quicker.
  size_t next() const { return uses_ % kUsesPerTrial < kUsesPerTrial - 2 ? best() : slower_; }

  // The cost of what next() chose.
  void note(double cost) {
    auto& last = costs_[next()];
    last = {last[1], cost};
    if (++uses_ % kUsesPerTrial == kUsesPerTrial - 2) slower_ = 1 - best();
  }

 private:
  size_t best() const { return std::ranges::min(costs_[1]) < std::ranges::min(costs_[0]); }

  std::array<std::array<double, 2>, 2> costs_{};  // zero draws each way in at the start
  size_t slower_ = 1;
  uint32_t uses_ = 0;
};

}  // namespace sluice
