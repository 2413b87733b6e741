#include "opal/progress/assist.h"

#include <pthread.h>
#include <sys/eventfd.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>

#include "opal/progress/placement.h"

namespace sluice {
namespace {

constexpr Nanos kTick = 500 * kMicrosecond;
// A tick takes the core from the application for some microseconds. So ticks thin out while it
// keeps polling, to a share of the time that it has done so.
constexpr Nanos kLongestTick = 2 * kMillisecond;
constexpr Nanos kTicksPerPollingPhase = 8;
constexpr Nanos kBackOff = 50 * kMicrosecond;
constexpr Nanos kLongestSleep = 200 * kMillisecond;
// Ringing the doorbell costs the application a system call, so ticks go on for a while.
constexpr Nanos kTicksAfterWork = 20 * kMillisecond;
// Polls further apart than this, on average, serve peers worse than the thread would.
constexpr Nanos kDenseGap = 25 * kMicrosecond;

event_base* make_base() {
  const std::unique_ptr<event_config, decltype(&event_config_free)> config(event_config_new(),
                                                                           event_config_free);
  if (!config) throw std::bad_alloc();
  event_config_set_flag(config.get(), EVENT_BASE_FLAG_PRECISE_TIMER | EVENT_BASE_FLAG_NOLOCK);
  return event_base_new_with_config(config.get());
}

// Since Linux 6.12 a thread with a short time slice preempts one with a long slice when it wakes.
// That lets this thread answer at once on a core where the application computes.
void ask_for_short_slice() {
  struct {
    uint32_t size, policy;
    uint64_t flags;
    int32_t nice;
    uint32_t priority;
    uint64_t runtime, deadline, period;
  } attributes{};
  if (syscall(SYS_sched_getattr, 0, &attributes, sizeof attributes, 0) != 0) return;
  attributes.runtime = 100 * kMicrosecond;
  syscall(SYS_sched_setattr, 0, &attributes, 0);
}

// A new thread inherits its maker's mask.
class SignalsBlocked {
 public:
  SignalsBlocked() {
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before_);
  }
  ~SignalsBlocked() { pthread_sigmask(SIG_SETMASK, &before_, nullptr); }

 private:
  sigset_t before_{};
};

}  // namespace

Assist::Assist(Host& host, const Settings& settings,
               std::span<const std::unique_ptr<Worker>> workers, const Heartbeat& heartbeat,
               Tallies& tallies)
    : host_(host),
      settings_(settings),
      workers_(workers),
      heartbeat_(heartbeat),
      tallies_(tallies),
      doorbell_(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)),
      base_(make_base(), event_base_free),
      timer_(make_event(-1, 0)),
      bell_(make_event(doorbell_.number(), EV_READ | EV_PERSIST)) {
  event_add(bell_.get(), nullptr);
  for (const auto& worker : workers) {
    ports_.push_back(make_event(worker->station.port->descriptor(), EV_READ | EV_PERSIST));
  }
  BiasedLock::prepare();
  const SignalsBlocked blocked;
  thread_ = std::thread([this] { run(); });
  pthread_setname_np(thread_.native_handle(), "sluice-assist");
  place();
}

Assist::~Assist() {
  stopping_ = true;
  eventfd_write(doorbell_.number(), 1);
  thread_.join();
  for (const auto& worker : workers_) {
    const Guard guard(worker->mutex);
    worker->park_assist(-1);
  }
}

Assist::Event Assist::make_event(int descriptor, short what) {
  if (!base_ || doorbell_.number() < 0) {
    fail(Cause::kSystem, "cannot open the assist thread's descriptors; see ulimit -n");
  }
  const auto drain_doorbell = [](int ready, short /*what*/, void* self) {
    eventfd_t rings = 0;
    if (ready == static_cast<Assist*>(self)->doorbell_.number()) eventfd_read(ready, &rings);
  };
  Event made(event_new(base_.get(), descriptor, what, drain_doorbell, this), event_free);
  if (!made) throw std::bad_alloc();
  return made;
}

// Not left to the thread, where it would read the environment while the application runs.
void Assist::place() {
  try {
    const std::string cpus =
        place_assist_thread(thread_.native_handle(), settings_.progress_thread_cpu);
    if (settings_.verbose) host_.say("assist thread on CPUs " + cpus);
  } catch (const std::exception& error) {
    host_.say(text("warning: ", error.what()));
  }
}

void Assist::run() {
  ask_for_short_slice();
  polling_since_ = host_.now();
  while (!stopping_) {
    turn();
    event_base_loop(base_.get(), EVLOOP_ONCE);
    tallies_[Counter::kAssistWakeups].add(1);
  }
}

bool Assist::application_polls(Nanos now) {
  const uint64_t beats = heartbeat_.read();
  const auto fresh = static_cast<Nanos>(beats - std::exchange(last_beats_, beats));
  return fresh * kDenseGap > now - std::exchange(last_turn_, now);
}

void Assist::turn() {
  const Nanos now = host_.now();
  Nanos sleep = kTick;
  if (application_polls(now)) {
    last_work_ = now;
    listen(false);
    sleep = std::clamp((now - polling_since_) / kTicksPerPollingPhase, kTick, kLongestTick);
  } else {
    polling_since_ = now;
    Sleep deepest = Sleep::kParked;
    for (const auto& worker : workers_) {
      deepest = std::max(deepest, serve(*worker, now - last_work_ > kTicksAfterWork));
    }
    listen(deepest <= Sleep::kTicking);
    if (deepest == Sleep::kParked) sleep = kLongestSleep;
    if (deepest == Sleep::kBriefly) sleep = kBackOff;
    if (deepest == Sleep::kNot) sleep = 0;
  }
  const timeval timeout{0, sleep / kMicrosecond};
  event_add(timer_.get(), &timeout);
}

Assist::Sleep Assist::serve(Worker& worker, bool may_park) {
  constexpr int kPollsPerTurn = 8;  // then the lock is dropped and the heartbeat looked at
  const Guard guard(worker.mutex);
  const uint64_t applied = worker.station.batches_applied;
  if (worker.needs_ticks()) last_work_ = last_turn_;
  worker.park_assist(-1);
  int polls = 0;
  try {
    while (polls < kPollsPerTurn && worker.poll(Worker::Poller::kAssist) > 0) ++polls;
  } catch (const std::exception&) {
    worker.fail_with(current_failure());
  }
  tallies_[Counter::kAssistBatches].add(worker.station.batches_applied - applied);
  if (polls == kPollsPerTurn) return Sleep::kNot;
  if (!worker.station.port->arm()) return polls > 0 ? Sleep::kNot : Sleep::kBriefly;
  if (!may_park || worker.needs_ticks()) return Sleep::kTicking;
  worker.park_assist(doorbell_.number());
  return Sleep::kParked;
}

void Assist::listen(bool on) {
  if (std::exchange(listening_, on) == on) return;
  for (const Event& port : ports_) on ? event_add(port.get(), nullptr) : event_del(port.get());
}

}  // namespace sluice
