// A request for the lock on one rank's memory. Its origin drives it if that maps the memory, and
// otherwise the owner does.
//
// An exclusive lock needs both the rank's LockWord and the window's mode. It takes both or neither,
// so a request that only waits holds nothing.
#pragma once

#include "ompi/rma/window_mode.h"

namespace sluice::rma {

// Once it has been tried it must be tried until it is granted, or be abandoned.
class TargetLock {
 public:
  // What it takes to find the lock.
  struct Site {
    LockWords& words;
    Rank target;
    WindowMode& mode;
    Runtime& runtime;
  };

  [[gnu::always_inline]] bool advance(const Site& site, LockMode mode, Rank origin) {
    LockWord& word = site.words.lock;
    if (mode == LockMode::kShared) return attempt_.read(word, [&] { return site.runtime.now(); });
    if (!entry_.waiting() && attempt_.blocked(word)) return false;
    if (!site.mode.enter(entry_, mode, site.target)) return false;
    if (!attempt_.write(word)) {
      site.mode.leave();
      return false;
    }
    site.words.writer.store(origin, std::memory_order_relaxed);
    return true;
  }
  void abandon(const Site& site) { site.mode.abandon(entry_); }

  // Returns as WindowMode::leave().
  static bool release(const Site& site, LockMode mode) {
    site.words.lock.release(mode);
    return mode == LockMode::kExclusive && site.mode.leave();
  }

 private:
  LockWord::Attempt attempt_;
  WindowMode::Entry entry_;
};

}  // namespace sluice::rma
