// Long operations on memory that the origin maps. Once the data outgrow its own cache, one core
// cannot keep up with the memory, so a target that is only waiting lends its core.
#pragma once

#include <map>

#include "opal/base/mutex.h"
#include "opal/fabric/offered_board.h"
#include "opal/fabric/quicker_way.h"
#include "opal/fabric/split.h"
#include "opal/memory/mapping.h"

namespace sluice {

// A target's word, in a window's segment, that it helps there. All zeros is none.
struct alignas(kCacheLine) Invitation {
  ProcessKey process;
  SegmentHandle board;
  uint64_t base;  // of its part of the window, in its own addresses
  uint32_t numa_node;
};

// One process in both roles. Any thread may call anything.
class Teamwork {
 public:
  static constexpr uint64_t kLeastBytes = uint64_t{512} * 1024;
  // The most of an accumulate that is done in one hold of the target's lock.
  static constexpr uint64_t kLongestHold = uint64_t{1024} * 1024;

  struct Task {
    Effect effect;
    std::span<std::byte> local;
    std::byte* base;  // of the target's part of the window, in the origin's addresses
    uint64_t offset;
    Mutex& atomicity;
  };
  enum class Outcome : uint8_t { kDone, kDeclined, kTargetEnded };

  Invitation invite(const std::byte* base);

  // Does at most one piece, so that the caller's own wait can end. Returns whether it did.
  bool help() {
    Board* board = board_.get();
    return board && board->split.serve(board_.scratch());
  }

  // Does the whole task, or declines and does none of it.
  Outcome apply(const Invitation& invitation, const Task& task);

 private:
  struct Board {
    Split split;
    std::atomic<bool> occupied;
  };
  // Another process as a target. Whoever occupies its board may use the ways.
  struct Partner {
    Mapping mapping;
    std::atomic<Board*> board{nullptr};  // null if it cannot help
    std::array<QuickerWay, 3> ways;      // for puts, gets and accumulates
  };

  Partner& partner_of(const Invitation& invitation);
  static Outcome apply_together(Partner& partner, const Invitation& invitation, const Task& task);

  OfferedBoard<Board, Split::Scratch> board_;

  Mutex mutex_;
  std::map<std::pair<uint64_t, uint64_t>, Partner> partners_;  // by cookie and inode of the board
};

}  // namespace sluice
