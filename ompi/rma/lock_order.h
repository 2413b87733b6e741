// What a thread's locks in all windows demand before it takes another.
//
// A remote lock is requested lazily, with the first batch. Programs that hold several rely on the
// order in which they asked, so a thread's last lazy lock is granted first.
//
// A rank that was let past a waiting lock_all, or past a waiting exclusive lock, could be so again
// and again. So once a thread holds no lock, it first waits for the turn of those it has passed.
#pragma once

#include <thread>

#include "ompi/rma/lock_all.h"

namespace sluice::rma {

// One for a process.
class LockOrder {
 public:
  class Holder {
   public:
    // Whether the calling thread has a lock in the window, other than `wanted`'s, that others may
    // be waiting for.
    virtual bool holds_lock(const Target* wanted) = 0;

   protected:
    ~Holder() = default;
  };

  void add(Holder& window);
  void remove(Holder& window);
  bool holds_lock(const Target* wanted);

  bool settled() const { return !any_.load(std::memory_order_relaxed); }
  void settle() {
    if (!settled()) settle_own();
  }
  void defer(std::shared_ptr<sluice::Window> window, Channel& channel);
  void forget(const Channel& channel);
  void note_ahead(std::shared_ptr<sluice::Window> window, const LockAll& lock_all);
  void forget(const LockAll& lock_all);

 private:
  // Another thread may unlock and free the window meanwhile.
  struct Lazy {
    std::thread::id thread;
    std::shared_ptr<sluice::Window> window;
    Channel* channel;
  };
  struct Ahead {
    std::shared_ptr<sluice::Window> window;
    const LockAll* lock_all;
  };

  template <class Matches>
  std::optional<Lazy> take(Matches matches);
  std::shared_ptr<sluice::Window> window_ahead_in();
  void settle_own();
  void update() { any_.store(!lazy_.empty() || !ahead_.empty(), std::memory_order_relaxed); }

  Mutex mutex_{LockLevel::kLockOrder};
  std::unordered_set<Holder*> windows_;
  std::vector<Lazy> lazy_;
  std::vector<Ahead> ahead_;
  std::atomic<bool> any_{false};
};

}  // namespace sluice::rma
