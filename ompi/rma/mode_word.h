// Keeps lock_all and exclusive locks apart in a window whose ranks all map each other.
//
// The window is in one of two modes: kExclusive, in which ranks may take exclusive locks, or
// kShared, in which they may hold lock_all. Once a rank waits for the other mode, the present one
// is recalled, and those who want it wait for its next turn. A waiter changes the mode when all
// have left.
#pragma once

#include <array>
#include <mutex>
#include <optional>

#include "ompi/rma/lock_word.h"
#include "opal/base/mutex.h"

namespace sluice::rma {

// How many of one rank's epochs are in the mode. Each rank has its own, so that those who enter
// write to no common cache line.
using ModeHolds = std::atomic<uint32_t>;

// In shared memory. All zeros is kExclusive, with nobody waiting.
class ModeWord {
 public:
  // With `again`, a rank that is in the mode already passes a recall.
  bool try_enter(LockMode mode, ModeHolds& own, bool again) {
    const auto open = [&] { return (state_.load() & (kShared | kRecalled)) == bit(mode); };
    if (!open() && !(again && own.load(std::memory_order_relaxed) > 0)) return false;
    if ((own.fetch_add(1) > 0 && again) || open()) return true;
    leave(own);
    return false;
  }
  static void leave(ModeHolds& own) { own.fetch_sub(1, std::memory_order_release); }

  // A waiter's turn number, which is empty at first. It must be advanced until it has entered.
  using Ticket = std::optional<uint32_t>;
  // An `urgent` waiter passes a recall. `all_left` says whether every rank's count is zero.
  template <class AllLeft>
  bool advance(LockMode mode, Ticket& ticket, bool urgent, ModeHolds& own, AllLeft all_left) {
    const std::unique_lock lock(mutex_, std::try_to_lock);
    if (!lock) return false;
    if (!ticket) {
      ticket = turn();
      ++waiting_[bit(mode)];
      if ((state_ & kShared) != bit(mode)) state_ |= kRecalled;
    }
    if (recalled() && entitled_ == 0 && all_left()) {
      const uint32_t next = (state_ & kShared) ^ kShared;
      entitled_ = waiting_[next];
      state_ = (turn() + 1) * kOneTurn + next + (waiting_[next ^ kShared] > 0 ? kRecalled : 0);
    }
    const bool entitled = *ticket != turn();
    if ((state_ & kShared) != bit(mode) || (recalled() && !entitled && !urgent)) return false;
    entitled_ -= entitled;
    --waiting_[bit(mode)];
    ++own;
    return true;
  }

  uint32_t turn() const { return state_ / kOneTurn; }
  bool recalled() const { return (state_ & kRecalled) != 0; }
  LockMode mode() const { return state_ & kShared ? LockMode::kShared : LockMode::kExclusive; }

 private:
  static constexpr uint32_t kShared = 1;
  static constexpr uint32_t kRecalled = 2;
  static constexpr uint32_t kOneTurn = 4;
  static constexpr uint32_t bit(LockMode mode) { return mode == LockMode::kShared ? kShared : 0; }

  std::atomic<uint32_t> state_{0};
  Mutex mutex_;  // over changes of the state, and all below; nobody waits for it without polling
  std::array<uint32_t, 2> waiting_{};
  uint32_t entitled_ = 0;  // those who waited for this turn, and have yet to enter
};

}  // namespace sluice::rma
