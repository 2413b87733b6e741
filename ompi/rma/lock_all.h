// lock_all, and what keeps exclusive locks apart from it.
//
// A window is in a mode that allows either exclusive locks or lock_all, and the two take turns. So
// lock_all takes no rank's lock, and holds nothing while it waits. That wait could still close a
// cycle: a thread that queues behind it may hold a lock that those ahead of it need. So such a
// thread is let past, and is then ahead of its turn until the mode has changed.
#pragma once

#include "opal/engine/wait.h"

namespace sluice::rma {

class LockAll {
 public:
  explicit LockAll(sluice::Window& window);

  // kShared is lock_all itself, and kExclusive goes around each exclusive lock. They send nothing
  // unless the other has been in use.
  bool try_enter(LockMode mode) {
    const bool again = !window_.threads;
    return signals_ ? signals_->tree.try_enter(mode, again) : word_.try_enter(mode, holds_, again);
  }
  // `holds_lock` says whether the thread has a lock that others may be waiting for.
  void enter(LockMode mode, const std::function<bool()>& holds_lock);
  void leave() { signals_ ? signals_->leave_mode() : ModeWord::leave(holds_); }

  // Whether the other mode is waited for.
  bool recalled() const { return signals_ ? signals_->tree.recalled_here() : word_.recalled(); }
  bool ahead() const { return signals_ ? signals_->tree.ahead() : turn_passed_in_ == word_.turn(); }

 private:
  void enter_tree(LockMode mode, Awaited awaited, const std::function<bool()>& holds_lock);
  void enter_word(LockMode mode, Awaited awaited, const std::function<bool()>& holds_lock);

  sluice::Window& window_;
  Signals* signals_;  // null where all ranks map each other, and use what follows instead
  ModeWord& word_;
  ModeHolds& holds_;
  std::atomic<uint32_t> turn_passed_in_{~uint32_t{0}};
};

}  // namespace sluice::rma
