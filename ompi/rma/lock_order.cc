#include "ompi/rma/lock_order.h"

#include <algorithm>

#include "opal/engine/completion.h"

namespace sluice::rma {

template <class Matches>
std::optional<LockOrder::Lazy> LockOrder::take(Matches matches) {
  const Guard guard(mutex_);
  const auto found = std::find_if(lazy_.begin(), lazy_.end(), matches);
  if (found == lazy_.end()) return {};
  Lazy taken = std::move(*found);
  lazy_.erase(found);
  any_.store(!lazy_.empty(), std::memory_order_relaxed);
  return taken;
}

void LockOrder::settle_own() {
  const auto own = take([](const Lazy& lazy) { return lazy.thread == std::this_thread::get_id(); });
  if (own) await_clearance(*own->window, *own->channel);
}

void LockOrder::defer(std::shared_ptr<sluice::Window> window, Channel& channel) {
  const Guard guard(mutex_);
  lazy_.push_back({std::this_thread::get_id(), std::move(window), &channel});
  any_.store(true, std::memory_order_relaxed);
}

void LockOrder::forget(const Channel& channel) {
  take([&](const Lazy& lazy) { return lazy.channel == &channel; });
}

}  // namespace sluice::rma
