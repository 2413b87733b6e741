// What one worker has still to do. Channels enter themselves here, and the worker serves them, so a
// channel needs no reference to its worker.
#pragma once

#include <sys/eventfd.h>
#include <utility>
#include <vector>
#include "opal/base/list.h"
#include "opal/base/runtime.h"
#include "opal/memory/registration.h"
#include "opal/stats/call_sites.h"

namespace sluice {

class Queued {
 public:
  // Sends what is owed.
  virtual void serve() = 0;

  Link<Queued> due_link, open_link, lazy_link, stalled_link, refused_link, active_link;

 protected:
  ~Queued() = default;
};

struct Finished {
  Request* request;
  Cause outcome;
  Nanos since;                       // when it became its channel's oldest
  std::shared_ptr<CallSites> sites;  // its window's, which may have been freed
};

// All of it is under the worker's lock.
struct WorkQueues {
  // Whether something needs doing that no event of the interface will announce.
  bool need_ticks() const {
    return !open.empty() || !stalled.empty() || !due.empty() || !refused.empty() || unfinished > 0;
  }
  void wake_assist_if_needed() {
    if (assist_doorbell >= 0 && need_ticks()) [[unlikely]] {
      eventfd_write(std::exchange(assist_doorbell, -1), 1);
    }
  }
  void register_later(const std::shared_ptr<LazyRegistration>& registration) {
    if (std::ranges::count(to_register, registration) == 0) to_register.push_back(registration);
  }

  List<Queued, &Queued::due_link> due;  // have something to answer
  // Only channels are in these four.
  List<Queued, &Queued::open_link> open;        // have an open batch; oldest first
  List<Queued, &Queued::lazy_link> lazy;        // have batches that nobody will acknowledge yet
  List<Queued, &Queued::stalled_link> stalled;  // hold back a batch or a reply; oldest first
  List<Queued, &Queued::refused_link> refused;  // must append a copy that RDMA has refused

  // A poller takes these, and deals with them after it has dropped the lock.
  std::vector<Finished> finished;
  std::vector<std::shared_ptr<LazyRegistration>> to_register;

  uint64_t unfinished = 0;   // sends and transfers that the interface still has
  int assist_doorbell = -1;  // the eventfd that wakes the assist thread, while that is parked
};

}  // namespace sluice
