// The mode of a window whose ranks all map each other: window_mode.h says what a mode is.
//
// Once a rank waits for the other mode, the present one is recalled. Those who want it then wait
// for its next turn, unless they may pass (precedence.h). A waiter changes the mode when all have
// left.
#pragma once

#include <array>
#include <mutex>
#include <optional>

#include "ompi/rma/lock_word.h"
#include "opal/base/mutex.h"

namespace sluice::rma {

// How many locks one rank has let into the mode. Each rank has its own count, so that those who
// enter write to no common cache line.
using ModeHolds = std::atomic<uint32_t>;

// In shared memory. All zeros is kExclusive, with nobody waiting.
class ModeWord {
 public:
  bool try_enter(LockMode mode, ModeHolds& own) {
    const auto open = [&] { return (state_.load() & (kShared | kRecalled)) == bit(mode); };
    if (!open()) return false;
    ++own;
    if (open()) return true;
    leave(own);
    return false;
  }
  static void leave(ModeHolds& own) { own.fetch_sub(1, std::memory_order_release); }

  // The turn in which a waiter came, which is empty at first. It must be advanced until it has
  // entered.
  using Ticket = std::optional<uint32_t>;
  // `all_left` says whether every rank's count is zero, and `may_pass` whether the waiter passes a
  // recall of that age.
  template <class AllLeft, class MayPass>
  bool advance(LockMode mode, Ticket& ticket, ModeHolds& own, Nanos now, AllLeft all_left,
               MayPass may_pass) {
    const std::unique_lock lock(mutex_, std::try_to_lock);
    if (!lock) return false;
    if (!ticket) {
      ticket = turn();
      ++waiting_[bit(mode)];
      if (present() != mode && !recalled()) {
        state_ |= kRecalled;
        recalled_at_ = now;
      }
    }
    if (recalled() && entitled_ == 0 && all_left()) change(now);
    if (present() != mode) return false;
    const bool entitled = *ticket != turn();
    if (recalled() && !entitled && !may_pass(now - recalled_at_)) return false;
    entitled_ -= entitled;
    --waiting_[bit(mode)];
    ++own;
    ticket.reset();
    return true;
  }

  // The mode that some rank waits for, or else kNone.
  LockMode awaited() const { return recalled() ? other(present()) : LockMode::kNone; }

 private:
  static constexpr uint32_t kShared = 1;
  static constexpr uint32_t kRecalled = 2;
  static constexpr uint32_t kOneTurn = 4;
  static constexpr uint32_t bit(LockMode mode) { return mode == LockMode::kShared ? kShared : 0; }

  bool recalled() const { return (state_ & kRecalled) != 0; }
  LockMode present() const { return state_ & kShared ? LockMode::kShared : LockMode::kExclusive; }
  uint32_t turn() const { return state_ / kOneTurn; }
  // The new mode is recalled from the start if the old one is still waited for.
  void change(Nanos now) {
    const uint32_t next = (state_ & kShared) ^ kShared;
    entitled_ = waiting_[next];
    recalled_at_ = now;
    state_ = (turn() + 1) * kOneTurn + next + (waiting_[next ^ kShared] > 0 ? kRecalled : 0);
  }

  std::atomic<uint32_t> state_{0};
  Mutex mutex_;  // over changes of the state, and all below; nobody waits for it without polling
  std::array<uint32_t, 2> waiting_{};
  uint32_t entitled_ = 0;  // those who waited for this turn, and have yet to enter
  Nanos recalled_at_ = 0;
};

}  // namespace sluice::rma
