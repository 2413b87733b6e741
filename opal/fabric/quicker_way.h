// Which of two ways of doing one thing has lately been the quicker.
#pragma once

#include <algorithm>
#include <array>
#include <chrono>
#include <cstdint>
#include <utility>

namespace sluice {

// In seconds for each byte.
inline double cost_since(std::chrono::steady_clock::time_point start, uint64_t bytes) {
  const std::chrono::duration<double> took = std::chrono::steady_clock::now() - start;
  return took.count() / static_cast<double>(std::max<uint64_t>(bytes, 1));
}

// A way is kept for a spell of uses, and judged by its last spell. The first uses of a spell do not
// count, as they find the data in the other way's caches. Nor does the slowest of the rest, which
// may have been interrupted.
class QuickerWay {
 public:
  static constexpr uint32_t kUsesPerSpell = 9;
  static constexpr uint32_t kColdUses = 3;
  // In spells. The slower way gets another trial after a pause, which doubles each time it loses.
  static constexpr uint32_t kLongestPause = 128;

  // 0 or 1.
  size_t next() const { return on_trial() ? 1 - quicker() : quicker(); }

  // The cost of what next() chose.
  void note(double cost) {
    if (++spell_.uses > kColdUses) {
      spell_.cost += std::min(cost, spell_.slowest);
      spell_.slowest = std::max(cost, spell_.slowest);
    }
    if (spell_.uses == kUsesPerSpell) end_spell();
  }

 private:
  struct Spell {
    uint32_t uses = 0;
    double cost = 0;  // without the slowest
    double slowest = 0;
  };

  size_t quicker() const { return costs_[1] < costs_[0]; }
  bool on_trial() const { return spells_until_trial_ == 0; }

  void end_spell() {
    const size_t was_quicker = quicker();
    costs_[next()] = std::exchange(spell_, {}).cost;
    if (quicker() != was_quicker) {
      // Noise may have decided it, so the loser soon gets another trial.
      spells_until_trial_ = pause_ = 1;
    } else if (on_trial()) {
      spells_until_trial_ = pause_ = std::min(2 * pause_, kLongestPause);
    } else {
      --spells_until_trial_;
    }
  }

  std::array<double, 2> costs_{};  // zero draws the second way in after the first spell
  Spell spell_;
  uint32_t pause_ = 1;
  uint32_t spells_until_trial_ = 1;
};

}  // namespace sluice
