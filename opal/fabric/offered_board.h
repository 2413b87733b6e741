// The board on which neighbours post work for this process, and its private room for doing that
// work. Both are made when the board is first offered. Any thread may call anything.
#pragma once

#include <atomic>
#include <memory>
#include <mutex>

#include "opal/memory/segment.h"

namespace sluice {

// All zeros must be an idle Board.
template <class Board, class Scratch>
class OfferedBoard {
 public:
  SegmentHandle offer(const char* name) {
    std::call_once(made_, [&] {
      scratch_ = std::make_unique_for_overwrite<Scratch>();
      memory_ = OfferedMemory(name, sizeof(Board));
      board_ = reinterpret_cast<Board*>(memory_.start());
    });
    return memory_.handle();
  }

  // Null before the first offer, and where the system has refused the memory.
  Board* get() const { return board_.load(std::memory_order_acquire); }
  // Only once get() has given a board.
  Scratch& scratch() const { return *scratch_; }

 private:
  std::once_flag made_;
  OfferedMemory memory_;
  std::unique_ptr<Scratch> scratch_;
  std::atomic<Board*> board_{nullptr};
};

}  // namespace sluice
