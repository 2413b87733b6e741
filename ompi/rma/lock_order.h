// A remote lock is requested lazily, with the first batch. Programs that hold several rely on the
// order in which they asked, so a thread's last lazy lock is granted before it takes another.
#pragma once

#include <thread>

#include "opal/engine/window.h"

namespace sluice::rma {

// One for a process.
class LockOrder {
 public:
  bool settled() const { return !any_.load(std::memory_order_relaxed); }
  void settle() {
    if (!settled()) settle_own();
  }
  void defer(std::shared_ptr<sluice::Window> window, Channel& channel);
  void forget(const Channel& channel);

 private:
  struct Lazy {
    std::thread::id thread;
    std::shared_ptr<sluice::Window> window;  // another thread may unlock and free it meanwhile
    Channel* channel;
  };

  template <class Matches>
  std::optional<Lazy> take(Matches matches);
  void settle_own();

  Mutex mutex_;
  std::vector<Lazy> lazy_;
  std::atomic<bool> any_{false};
};

}  // namespace sluice::rma
