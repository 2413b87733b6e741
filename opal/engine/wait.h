// The one loop in which the engine waits. It is entered with no lock held.
#pragma once

#include "opal/engine/window.h"

namespace sluice {

struct Awaited {
  Counter timer;
  Rank peer;
  const char* what;  // completes "waiting for ..."
};

class Waiter {
 public:
  Waiter(Window& window, Awaited awaited);
  ~Waiter();

  // Progresses all workers and the host. Fails if the peer is lost.
  void spin();

 private:
  uint32_t spins_per_host_poll() const;  // a power of two
  void begin_yielding();
  void watch(Nanos now);

  Window& window_;
  Awaited awaited_;
  Nanos since_;
  Nanos next_watch_;
  uint32_t spins_ = 0;
  bool yielding_ = false;
  bool reported_ = false;
};

template <class Done>
[[gnu::noinline]] void spin_until(Window& window, Awaited awaited, Done& done) {
  // Most waits in shared memory end before a Waiter could read the clock.
  constexpr int kQuickLooks = 128;
  for (int look = window.roster.needs_fabric() ? kQuickLooks : 0; look < kQuickLooks; ++look) {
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

}  // namespace sluice
