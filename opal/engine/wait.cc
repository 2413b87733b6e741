#include "opal/engine/wait.h"

#include "opal/engine/stall.h"

namespace sluice {

Waiter::Waiter(Window& window, Awaited awaited)
    : window_(window),
      awaited_(awaited),
      since_(window.process.host.now()),
      next_watch_(since_ + kWatchInterval) {
  if (window.process.identity.crowded) begin_yielding();
  window.process.begin_wait(since_);
}

void Waiter::begin_yielding() {
  yielding_ = true;
  window_.process.begin_yielding();
}

// A wait in shared memory alone that ends before its first look at the clock is too short to time.
Waiter::~Waiter() {
  if (yielding_) window_.process.end_yielding();
  if (spins_ < spins_per_host_poll() && !window_.roster.needs_fabric()) return;
  window_.waits[awaited_.timer].add_concurrently(window_.process.host.now() - since_);
}

// The host's progress has costs of its own, which would delay the end of a short wait.
uint32_t Waiter::spins_per_host_poll() const {
  if (yielding_) return 4;
  return window_.process.workers().empty() ? 256 : 32;
}

void Waiter::spin() {
  // Longer than any round trip: the thread that we wait for may need this core.
  constexpr Nanos kYieldAfter = 100 * kMicrosecond;
  Process& process = window_.process;
  if (process.poll() == 0 && !process.teamwork.help() && yielding_) process.host.yield();
  if ((++spins_ & (spins_per_host_poll() - 1)) != 0) return;
  process.host.poll();
  const Nanos now = process.host.now();
  if (!yielding_ && now - since_ > kYieldAfter) begin_yielding();
  if (now >= next_watch_) watch(now);
}

void Waiter::watch(Nanos now) {
  next_watch_ = now + kWatchInterval;
  Process& process = window_.process;
  require_peers(window_, awaited_, now - since_);
  if (reported_ || !is_stall(process.settings, now - since_)) return;
  reported_ = true;
  process.host.say(describe_stall(window_, current_call, awaited_, now - since_));
  if (process.settings.stall_abort) process.host.abort_job();
}

}  // namespace sluice
