// What keeps lock_all and exclusive locks apart.
//
// lock_all takes no rank's lock. Instead a window is in one of two modes: kShared, in which ranks
// may hold lock_all, or kExclusive, in which they may hold exclusive locks. A lock enters its mode
// when it is granted, and leaves it when it is released, so one that only waits is in neither. The
// mode changes when the other one is wanted and all have left. Entering costs one atomic unless the
// other mode has been in use.
//
// On one host the mode is a ModeWord, and across hosts a LockTree.
#pragma once

#include "ompi/rma/epoch_memory.h"
#include "ompi/rma/lock_tree.h"
#include "opal/engine/window.h"

namespace sluice::rma {

// Any thread may call anything, also under a worker's lock, except where noted.
class WindowMode {
 public:
  // One request to enter. Once it has been tried it must be tried until it has entered, or be
  // abandoned.
  class Entry {
   public:
    bool waiting() const { return waiting_; }

   private:
    friend class WindowMode;

    bool waiting_ = false;
    ModeWord::Ticket ticket_;
    LockTree::Waiter waiter_;
  };

  WindowMode(sluice::Window& window, const EpochMemory& memory);

  // False if it would have to wait.
  bool try_enter(LockMode mode) {
    return signals_ ? tree_.try_enter(mode) : word_.try_enter(mode, holds_);
  }
  // `target` is the rank of an exclusive lock, and zero for lock_all.
  bool enter(Entry& entry, LockMode mode, Rank target) {
    return (!entry.waiting_ && try_enter(mode)) || enter_slowly(entry, mode, target);
  }
  // After the window has lost a rank.
  void abandon(Entry& entry);
  // True if other ranks wait to hear of it. They will at the next poll, or by tell_others().
  bool leave() {
    if (signals_) return tree_.leave();
    ModeWord::leave(holds_);
    return false;
  }
  // Under no worker's lock.
  void tell_others();

  // The rank that a wait for a mode depends on first.
  Rank keeper() const { return signals_ ? tree_.parent() : 0; }
  // Whether others wait for this rank's part in a change of mode.
  bool unsettled() const;
  // For a stall report. Empty unless a change of mode is waited for.
  std::string describe() const;

  // The tree's notices. The caller holds the lock of the window's Signals.
  void receive(const wire::Header& notice);
  void answer();

 private:
  bool enter_slowly(Entry& entry, LockMode mode, Rank target);
  bool advance_in_word(Entry& entry, LockMode mode, Rank target);
  bool advance_in_tree(Entry& entry, LockMode mode, Rank target);
  // Among the ranks that this one maps, the first that is locked exclusively.
  std::optional<size_t> first_held_place() const;
  Rank lowest_held() const;

  sluice::Window& window_;
  const EpochMemory& memory_;
  Signals* signals_;  // null where all ranks map each other, and use the word instead of the tree
  mutable Mutex tree_mutex_;
  LockTree tree_;
  ModeWord& word_;
  ModeHolds& holds_;
};

}  // namespace sluice::rma
