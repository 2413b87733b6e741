#include "ompi/rma/lock_order.h"

#include <algorithm>

#include "opal/engine/completion.h"

namespace sluice::rma {
namespace {

// Threads that take turns at calling MPI count as one.
std::thread::id caller_of(const sluice::Window& window) {
  return window.threads() ? std::this_thread::get_id() : std::thread::id{};
}

}  // namespace

template <class Matches>
std::optional<LockOrder::Deferred> LockOrder::take(Matches matches) {
  const Guard guard(mutex_);
  const auto found = std::find_if(deferred_.begin(), deferred_.end(), matches);
  if (found == deferred_.end()) return {};
  Deferred taken = std::move(*found);
  deferred_.erase(found);
  any_.store(!deferred_.empty(), std::memory_order_relaxed);
  return taken;
}

void LockOrder::defer(std::shared_ptr<sluice::Window> window, Channel& channel) {
  const Guard guard(mutex_);
  deferred_.push_back({caller_of(*window), std::move(window), &channel});
  any_.store(true, std::memory_order_relaxed);
}

void LockOrder::settle_own(const sluice::Window& window) {
  const auto own = take([&](const Deferred& lock) { return lock.caller == caller_of(window); });
  if (own) await_grant(*own->window, *own->channel);
}

void LockOrder::forget(const Channel& channel) {
  take([&](const Deferred& lock) { return lock.channel == &channel; });
}

}  // namespace sluice::rma
