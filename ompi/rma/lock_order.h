// Keeps remote locks in the order in which the program asked for them.
//
// MPI_Win_lock on a remote rank returns at once, and its request rides on the first batch. A
// program that takes several locks relies on their order, so before it takes another, in any
// window, its last one is awaited.
#pragma once

#include <thread>

#include "opal/engine/window.h"

namespace sluice::rma {

// One for a process. Threads that may call MPI at once each have an order of their own.
class LockOrder {
 public:
  // Notes a lock that is asked for on that channel.
  void defer(std::shared_ptr<sluice::Window> window, Channel& channel);
  // Waits for the grant of the caller's last one, if it has any. `window` is that of its next.
  void settle(const sluice::Window& window) {
    if (any_.load(std::memory_order_relaxed)) settle_own(window);
  }
  void forget(const Channel& channel);

 private:
  // Another thread may unlock and free the window meanwhile.
  struct Deferred {
    std::thread::id caller;
    std::shared_ptr<sluice::Window> window;
    Channel* channel;
  };

  template <class Matches>
  std::optional<Deferred> take(Matches matches);
  void settle_own(const sluice::Window& window);

  Mutex mutex_{LockLevel::kLockOrder};
  std::vector<Deferred> deferred_;
  std::atomic<bool> any_{false};
};

}  // namespace sluice::rma
