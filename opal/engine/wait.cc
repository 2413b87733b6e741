#include "opal/engine/wait.h"

#include "opal/engine/lost_peers.h"

namespace sluice {

Waiter::Waiter(Window& window, Awaited awaited, OnLoss on_loss)
    : window_(window),
      awaited_(awaited),
      on_loss_(on_loss),
      since_(window.process().runtime.now()),
      next_watch_(since_ + kWatchInterval) {
  // A program that spins on a remote word makes many waits, none of them long.
  if (on_loss == OnLoss::kFail) window.watch(since_);
  if (window.process().identity.crowded) begin_yielding();
  WorkerPool& workers = window.process().workers;
  if (awaited.to_issue) workers.count_issuer(1);
  if (!workers.all().empty()) workers.heartbeat().begin_wait(since_);
}

void Waiter::begin_yielding() {
  yielding_ = true;
  window_.process().workers.heartbeat().begin_yielding();
}

// A wait in shared memory alone that ends before its first look at the clock is too short to time.
Waiter::~Waiter() {
  if (awaited_.to_issue) window_.process().workers.count_issuer(-1);
  if (yielding_) window_.process().workers.heartbeat().end_yielding();
  if (spins_ < spins_per_runtime_poll() && !window_.group().needs_transport()) return;
  window_.process().note_wait_ended();
  const Nanos waited = window_.process().runtime.now() - since_;
  window_.timer(awaited_.timer).add_concurrently(waited);
  if (const auto& sites = window_.state().sites)
    sites->note_wait(current_call, awaited_.timer, waited);
}

// The runtime's progress has costs of its own, which would delay the end of a short wait.
uint32_t Waiter::spins_per_runtime_poll() const {
  if (yielding_) return 4;
  return window_.process().workers.all().empty() ? 256 : 32;
}

void Waiter::spin() {
  // Longer than any round trip: the thread that we wait for may need this core.
  constexpr Nanos kYieldAfter = 100 * kMicrosecond;
  SLUICE_ASSERT(holds_no_lock());
  Process& process = window_.process();
  if (process.workers.poll() == 0 && yielding_) process.runtime.yield();
  if ((++spins_ & (spins_per_runtime_poll() - 1)) != 0) return;
  process.runtime.poll();
  const Nanos now = process.runtime.now();
  if (!yielding_ && now - since_ > kYieldAfter) begin_yielding();
  if (now >= next_watch_) {
    next_watch_ = now + kWatchInterval;
    check_awaited_peer(window_, awaited_.peer, now - since_);
    process.note_spinning(now);
    if (const auto stall = stall_.look(window_, current_call, awaited_, now - since_))
      process.declare(*stall);
  }
  if (on_loss_ == OnLoss::kFail) window_.watch(now);
}

// Time that the program spends computing between two tests is no stall.
void Tests::missed(Window& window, Awaited awaited) {
  constexpr Nanos kLongestSpin = kMillisecond;
  std::unique_lock lock(mutex_, std::try_to_lock);
  if (!lock) return;
  const Nanos now = window.process().runtime.now();
  if (!running_.exchange(true, std::memory_order_relaxed)) {
    since_ = last_ = now;
    next_watch_ = now + kWatchInterval;
    spun_ = 0;
    stall_ = {};
  }
  if (now - last_ < kLongestSpin) {
    spun_ += now - last_;
    window.process().note_spinning(now);
  }
  last_ = now;
  if (now >= next_watch_) {
    next_watch_ = now + kWatchInterval;
    check_awaited_peer(window, awaited.peer, now - since_);
    if (const auto stall = stall_.look(window, current_call, awaited, spun_))
      window.process().declare(*stall);
  }
  lock.unlock();
  window.watch(now);
}

}  // namespace sluice
