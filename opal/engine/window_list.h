// The windows of a process: watching over those that no call is looking at, and summing up all.
#pragma once

#include <unordered_set>
#include "opal/base/mutex.h"
#include "opal/engine/stall.h"
#include "opal/stats/report.h"

namespace sluice {

// Any thread may call anything.
class WindowList {
 public:
  void add(Window& window);
  void remove(Window& window);

  // Looks for lost ranks that others may be waiting for, unless it has just done so.
  void watch_for_losses(Nanos now);
  // Tells the peers of all windows that this rank has only been waiting.
  void note_waiting(Nanos now);
  std::vector<Stall> find_stalled_requests(Nanos now);

  Totals totals() const;
  // Of all windows so far, if the settings ask for it.
  Report report() const;

 private:
  mutable Mutex mutex_{LockLevel::kWindowList};
  std::unordered_set<Window*> windows_;
  Totals ended_;
  Report report_;
  std::atomic<Nanos> next_watch_{0};
};

}  // namespace sluice
