#include "ompi/rma/lock_order.h"

#include <algorithm>

#include "opal/engine/completion.h"

namespace sluice::rma {

void LockOrder::add(Holder& window) {
  const Guard guard(mutex_);
  windows_.insert(&window);
}

void LockOrder::remove(Holder& window) {
  const Guard guard(mutex_);
  windows_.erase(&window);
}

bool LockOrder::holds_lock(const Target* wanted) {
  const Guard guard(mutex_);
  return std::ranges::any_of(windows_, [=](Holder* window) { return window->holds_lock(wanted); });
}

template <class Matches>
std::optional<LockOrder::Lazy> LockOrder::take(Matches matches) {
  const Guard guard(mutex_);
  const auto found = std::find_if(lazy_.begin(), lazy_.end(), matches);
  if (found == lazy_.end()) return {};
  Lazy taken = std::move(*found);
  lazy_.erase(found);
  update();
  return taken;
}

std::shared_ptr<sluice::Window> LockOrder::window_ahead_in() {
  const Guard guard(mutex_);
  std::erase_if(ahead_,
                [](const Ahead& one) { return !one.lock_all->ahead() || one.window->lost(); });
  update();
  return ahead_.empty() ? nullptr : ahead_.front().window;
}

void LockOrder::settle_own() {
  const auto own = take([](const Lazy& lazy) { return lazy.thread == std::this_thread::get_id(); });
  if (own) await_grant(*own->window, *own->channel);
  while (const auto window = window_ahead_in()) {
    if (holds_lock(nullptr)) return;
    wait_until(*window, {Counter::kLockWaitNs, 0, "the turn of lockers that this rank has passed"},
               [&] { return window_ahead_in() != window || holds_lock(nullptr); });
  }
}

void LockOrder::defer(std::shared_ptr<sluice::Window> window, Channel& channel) {
  const Guard guard(mutex_);
  lazy_.push_back({std::this_thread::get_id(), std::move(window), &channel});
  update();
}

void LockOrder::forget(const Channel& channel) {
  take([&](const Lazy& lazy) { return lazy.channel == &channel; });
}

void LockOrder::note_ahead(std::shared_ptr<sluice::Window> window, const LockAll& lock_all) {
  const Guard guard(mutex_);
  if (std::ranges::count(ahead_, &lock_all, &Ahead::lock_all) == 0)
    ahead_.push_back({std::move(window), &lock_all});
  update();
}

void LockOrder::forget(const LockAll& lock_all) {
  const Guard guard(mutex_);
  std::erase_if(ahead_, [&](const Ahead& one) { return one.lock_all == &lock_all; });
  update();
}

}  // namespace sluice::rma
