// What one worker has still to do. Channels enter themselves here, and the worker serves them, so a
// channel needs no reference to its worker.
#pragma once

#include <sys/eventfd.h>
#include <functional>
#include <utility>
#include <vector>
#include "opal/base/list.h"
#include "opal/base/mutex.h"
#include "opal/base/runtime.h"
#include "opal/memory/registration.h"
#include "opal/stats/call_sites.h"

namespace sluice {

class Queued {
 public:
  // Sends what is owed.
  virtual void serve() = 0;

  Link<Queued> due_link, open_link, lazy_link, stalled_link, refused_link, active_link,
      reminder_link;

 protected:
  ~Queued() = default;
};

// What a front end has left to do between a request's success in the engine and its end. It runs
// on an application thread, under no lock, and gives the outcome. It may be empty.
using LastStep = std::function<Cause()>;

struct Finished {
  Request* request;
  LastStep last_step;
  Cause outcome;
  Nanos since;                       // when it became its channel's oldest
  std::shared_ptr<CallSites> sites;  // its window's, which may have been freed
};

// Those that have asked to be served at the worker's next poll. Any thread may ask.
class Reminders {
 public:
  void set(Queued& queued, bool wanted) {
    const Guard guard(mutex_);
    if (queued.reminder_link.listed == wanted) return;
    wanted ? list_.add(queued) : list_.remove(queued);
    wanted ? ++count_ : --count_;
  }
  bool any() const { return count_.load(std::memory_order_relaxed) != 0; }
  // Under the worker's lock. One that asks again meanwhile waits for the next poll.
  void serve() {
    for (size_t left = count_; left > 0; --left) pop().serve();
  }

 private:
  Queued& pop() {
    const Guard guard(mutex_);
    --count_;
    return *list_.pop();
  }

  Mutex mutex_;
  List<Queued, &Queued::reminder_link> list_;
  std::atomic<size_t> count_{0};
};

// All of it is under the worker's lock, but for adding a reminder.
struct WorkQueues {
  // Whether something needs doing that no event of the interface will announce.
  bool need_ticks() const {
    return !open.empty() || !stalled.empty() || !due.empty() || !refused.empty() ||
           unfinished > 0 || reminders.any();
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
  Reminders reminders;
  // Only channels are in these four.
  List<Queued, &Queued::open_link> open;        // have an open batch; oldest first
  List<Queued, &Queued::lazy_link> lazy;        // have batches that nobody will acknowledge yet
  List<Queued, &Queued::stalled_link> stalled;  // hold back a batch or a reply; oldest first
  List<Queued, &Queued::refused_link> refused;  // must append a copy that RDMA has refused

  // A poller takes these, and deals with them after it has dropped the lock.
  std::vector<Finished> finished;
  std::vector<std::shared_ptr<LazyRegistration>> to_register;

  // Requests that the runtime has not been told the end of. Reading it needs no lock.
  std::atomic<uint64_t> requests{0};
  uint64_t unfinished = 0;   // sends and transfers that the interface still has
  int assist_doorbell = -1;  // the eventfd that wakes the assist thread, while that is parked
};

}  // namespace sluice
