// What the read cache learns from a program's reads: whether whole lines pay, and which come next.
#pragma once

#include "opal/cache/lines.h"

namespace sluice::cache {

// A line that is fetched costs a point, and its first hit earns four. While a window is in credit,
// each miss fetches its line. The deeper it is in debt, the more misses a line needs.
class Credit {
 public:
  uint32_t misses_needed() const { return points_ > 0 ? 1 : 2U << -points_ / kStep; }
  void note_fill() { points_ = std::max(points_ - 1, -4 * kStep); }
  void note_first_hit() { points_ = std::min(points_ + 4, 2 * kStep); }

 private:
  static constexpr int kStep = 32;

  int points_ = kStep;
};

// Follows the reads on one rank. Reads that creep one way, or keep one stride, are a run. Each miss
// in a run fetches twice as many lines ahead as the last.
class Stride {
 public:
  static constexpr uint32_t kMostAhead = 16;

  void note_read(uint64_t offset) {
    const auto step = static_cast<int64_t>(offset - std::exchange(last_, offset));
    if (step == 0) return;
    constexpr auto kLine = static_cast<int64_t>(kLineBytes);
    const int64_t rounded = step > -kLine && step < kLine ? (step > 0 ? kLine : -kLine) : step;
    if (std::exchange(step_, rounded) == rounded) {
      run_ = std::min(run_ + 1, UINT32_MAX - 1);
    } else {
      end_run();
    }
  }
  void end_run() { run_ = ahead_ = 0; }

  // For a miss: how many lines to fetch ahead, if the run is that long.
  uint32_t lines_ahead(uint32_t least_run) {
    if (run_ < least_run) return 0;
    return ahead_ = std::clamp(2 * ahead_, 1U, kMostAhead);
  }
  // The bytes from one of those to the next.
  int64_t step() const { return step_; }

 private:
  uint64_t last_ = 0;
  int64_t step_ = 0;
  uint32_t run_ = 0;
  uint32_t ahead_ = 0;
};

// Where each miss drops all lines, only those that come together are of use. So such a miss fetches
// the aligned block of lines around it, and each block is twice as long as the last.
class Block {
 public:
  // For a miss: the length of its block, or zero if it is to fetch nothing.
  uint32_t lines(uint32_t misses_needed) {
    if (++misses_ < misses_needed) return 0;
    misses_ = 0;
    return lines_ = std::clamp(2 * lines_, 1U, Stride::kMostAhead);
  }
  void shorten() { lines_ = 0; }

 private:
  uint32_t misses_ = 0;
  uint32_t lines_ = 0;
};

}  // namespace sluice::cache
