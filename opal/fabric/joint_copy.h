// A long single copy, shared between its two processes. The kernel spends longer on pinning pages
// than on copying them, so two cores take half the time.
//
// The origin posts the copy on its target's board, which both map, and they split it.
// Where the board's relay has lately been quicker than that, the origin uses it instead.
// An accumulate goes by the board's relay or its pull, whichever has been quicker.
#pragma once

#include <atomic>

#include "opal/fabric/fabric.h"
#include "opal/fabric/offered_board.h"
#include "opal/fabric/pull.h"
#include "opal/fabric/quicker_way.h"
#include "opal/fabric/relay.h"
#include "opal/fabric/split.h"
#include "opal/memory/mapping.h"

namespace sluice {

// All zeros is a free board.
struct CopyBoard {
  std::atomic<bool> occupied;
  Split split;
  Pull pull;
  Relay relay;
};

// This process as a target. Any thread may call anything.
class CopyTarget {
 public:
  std::unique_ptr<Registration> enroll();

  // Copies at most 1 MiB, so that the caller's own wait can end. Returns whether it did.
  bool help() {
    CopyBoard* board = board_.get();
    return board && (board->relay.serve() || board->pull.serve(board_.scratch()) ||
                     board->split.serve(board_.scratch()));
  }

 private:
  OfferedBoard<CopyBoard, Pull::Scratch> board_;
};

// This process as the origin, for one target.
class CopyOrigin {
 public:
  // Null unless the key works.
  static std::unique_ptr<CopyOrigin> unpack(Bytes key);

  explicit CopyOrigin(ProcessKey target) : target_(target) {}

  // Whatever it returns, nobody uses `local` any more.
  bool copy(Action action, std::span<std::byte> local, uint64_t address);
  // Has the target apply an accumulate, for as long as it polls. Returns how many bytes it has
  // applied.
  uint64_t hand_over(const Errand& errand, Bytes operands);

 private:
  bool copy_by_relay(Action action, std::span<std::byte> local, uint64_t address);
  bool copy_jointly(Action action, std::span<std::byte> local, uint64_t address);

  ProcessKey target_;
  Mapping mapping_;
  CopyBoard* board_ = nullptr;  // null if the target cannot help
  QuickerWay put_ways_;
  QuickerWay get_ways_;
  QuickerWay accumulate_ways_;
  // An offer that the target ignores wastes time, so each puts off the next for longer.
  uint32_t pause_ = 0;
  uint32_t skips_left_ = 0;
};

}  // namespace sluice
