#include "opal/engine/window_list.h"

#include "opal/engine/lost_peers.h"
#include "opal/engine/window.h"

namespace sluice {

void WindowList::add(Window& window) {
  const Guard guard(mutex_);
  windows_.insert(&window);
}

void WindowList::remove(Window& window) {
  const Guard guard(mutex_);
  if (windows_.erase(&window) == 0) return;
  ended_ += window.totals();
  if (!window.process().settings.report.empty()) report_.add(window.summary());
}

void WindowList::watch_for_losses(Nanos now) {
  if (now < next_watch_.load(std::memory_order_relaxed)) return;
  next_watch_.store(now + kWatchInterval, std::memory_order_relaxed);
  const Guard guard(mutex_);
  for (Window* window : windows_) watch_for_others(*window, now);
}

void WindowList::note_waiting(Nanos now) {
  const Guard guard(mutex_);
  for (Window* window : windows_)
    window->control().waiting_at.store(now, std::memory_order_relaxed);
}

std::vector<Stall> WindowList::find_stalled_requests(Nanos now) {
  const Guard guard(mutex_);
  std::vector<Stall> stalls;
  for (Window* window : windows_) {
    if (auto stall = find_stalled_request(*window, now)) stalls.push_back(std::move(*stall));
  }
  return stalls;
}

Report WindowList::report() const {
  const Guard guard(mutex_);
  std::vector<WindowSummary> live;
  live.reserve(windows_.size());
  for (const Window* window : windows_) live.push_back(window->summary());
  std::ranges::sort(live, std::greater{}, &WindowSummary::lifetime);
  Report report = report_;
  for (WindowSummary& window : live) report.add(std::move(window));
  return report;
}

Totals WindowList::totals() const {
  const Guard guard(mutex_);
  Totals totals = ended_;
  for (const Window* window : windows_) totals += window->totals();
  return totals;
}

}  // namespace sluice
