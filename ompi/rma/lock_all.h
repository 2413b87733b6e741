// lock_all, and what keeps exclusive locks apart from it.
//
// A window is in a mode that allows either exclusive locks or lock_all, and the two take turns. So
// lock_all takes no rank's lock, and holds nothing while it waits. That wait could still close a
// cycle: a thread that queues behind it may hold a lock that those ahead of it need. So such a
// thread is let past, and is then ahead of its turn until the mode has changed.
#pragma once

#include "ompi/rma/epoch_memory.h"
#include "ompi/rma/lock_tree.h"
#include "opal/engine/wait.h"

namespace sluice::rma {

class LockAll {
 public:
  LockAll(sluice::Window& window, const EpochMemory& memory);

  // kShared is lock_all itself, and kExclusive goes around each exclusive lock. They send nothing
  // unless the other has been in use.
  bool try_enter(LockMode mode) {
    const bool again = !window_.threads;
    return signals_ ? tree_.try_enter(mode, again) : word_.try_enter(mode, holds_, again);
  }
  // `holds_lock` says whether the thread has a lock that others may be waiting for.
  void enter(LockMode mode, const std::function<bool()>& holds_lock);
  void leave() {
    if (!signals_) return ModeWord::leave(holds_);
    if (tree_.leave()) change_tree([] {});
  }

  // Whether the other mode is waited for.
  bool recalled() const { return signals_ ? tree_.recalled_here() : word_.recalled(); }
  bool ahead() const { return signals_ ? tree_.ahead() : turn_passed_in_ == word_.turn(); }

  // Whether this rank holds lock_all, and whether others wait for its part in a change of mode.
  bool held() const;
  bool unsettled() const;

  // The tree's notices. The caller holds the lock of the window's Signals.
  void receive(const wire::Header& notice) {
    tree_.receive(notice.source, {notice.flags, notice.sequence, notice.phase});
  }
  void answer();

 private:
  // Runs `change` on the tree or one of its waiters, and sends what is then due.
  template <class Change>
  void change_tree(Change change) {
    const Guard guard(signals_->mutex());
    change();
    signals_->serve();
  }
  void enter_tree(LockMode mode, Awaited awaited, const std::function<bool()>& holds_lock);
  void enter_word(LockMode mode, Awaited awaited, const std::function<bool()>& holds_lock);

  sluice::Window& window_;
  const EpochMemory& memory_;
  Signals* signals_;  // null where all ranks map each other, and use the word instead of the tree
  LockTree tree_;     // under the lock of the signals
  ModeWord& word_;
  ModeHolds& holds_;
  std::atomic<uint32_t> turn_passed_in_{~uint32_t{0}};
};

}  // namespace sluice::rma
