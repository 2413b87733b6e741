#include "opal/engine/window_list.h"

#include "opal/engine/lost_peers.h"
#include "opal/engine/stall.h"

namespace sluice {

void WindowList::add(Window& window) {
  const Guard guard(mutex_);
  windows_.insert(&window);
}

void WindowList::remove(Window& window) {
  const Guard guard(mutex_);
  if (windows_.erase(&window) == 0) return;
  ended_ += window.totals();
  if (!window.process.settings.report.empty()) report_.add(window.summary());
}

void WindowList::watch_for_losses(Nanos now) {
  if (now < next_watch_.load(std::memory_order_relaxed)) return;
  next_watch_.store(now + kWatchInterval, std::memory_order_relaxed);
  const Guard guard(mutex_);
  for (Window* window : windows_) watch_for_others(*window, now);
}

bool WindowList::report_stalled_requests(Nanos now) {
  const Guard guard(mutex_);
  bool any = false;
  for (Window* window : windows_) any |= sluice::report_stalled_requests(*window, now);
  return any;
}

Totals WindowList::totals() const {
  const Guard guard(mutex_);
  Totals totals = ended_;
  for (const Window* window : windows_) totals += window->totals();
  return totals;
}

}  // namespace sluice
