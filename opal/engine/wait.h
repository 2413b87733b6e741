// The one loop in which the engine waits. It is entered with no lock held.
#pragma once

#include <mutex>

#include "opal/engine/window.h"

namespace sluice {

class Waiter {
 public:
  enum class OnLoss : uint8_t { kFail, kGoOn };

  Waiter(Window& window, Awaited awaited, OnLoss on_loss = OnLoss::kFail);
  ~Waiter();

  // Progresses all workers and the runtime. Fails if the window has lost a rank.
  void spin();

 private:
  uint32_t spins_per_runtime_poll() const;  // a power of two
  void begin_yielding();

  Window& window_;
  Awaited awaited_;
  OnLoss on_loss_;
  Nanos since_;
  Nanos next_watch_;
  uint32_t spins_ = 0;
  bool yielding_ = false;
  StallWatch stall_;
};

// A wait that the application spreads over calls that only test. Any thread may call anything.
class Tests {
 public:
  // Does for the wait what a Waiter does, but for the polling.
  void missed(Window& window, Awaited awaited);
  // The next miss begins another wait.
  void restart() {
    if (running()) running_.store(false, std::memory_order_relaxed);
  }
  bool running() const { return running_.load(std::memory_order_relaxed); }

 private:
  std::atomic<bool> running_{false};
  Mutex mutex_{LockLevel::kTestLoop};
  Nanos since_ = 0;
  Nanos last_ = 0;
  Nanos next_watch_ = 0;
  Nanos spun_ = 0;
  StallWatch stall_;
};

template <class Done>
[[gnu::noinline]] void spin_until(Window& window, Awaited awaited, Done& done) {
  // Most waits in shared memory end before a Waiter could read the clock.
  constexpr int kQuickLooks = 128;
  for (int look = window.group().needs_transport() ? kQuickLooks : 0; look < kQuickLooks; ++look) {
    if (done()) return;
  }
  Waiter waiter(window, awaited);
  do {
    waiter.spin();
  } while (!done());
}

template <class Done>
[[gnu::always_inline]] inline void wait_until(Window& window, Awaited awaited, Done done) {
  if (!done()) spin_until(window, awaited, done);
}

// Takes the atomicity lock of a rank whose memory this one maps. Another process may hold it.
inline std::unique_lock<Mutex> lock_atomicity(Window& window, Rank owner, Control& control) {
  if (!control.atomicity.try_lock_spinning()) {
    Waiter waiter(window,
                  {Counter::kLockWaitNs, owner, "another rank's atomic on its memory", true, true});
    do {
      waiter.spin();
    } while (!control.atomicity.try_lock());
  }
  return {control.atomicity, std::adopt_lock};
}

}  // namespace sluice
