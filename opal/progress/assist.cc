#include "opal/progress/assist.h"

#include <pthread.h>
#include <sys/eventfd.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>

#include "opal/base/float_environment.h"
#include "opal/base/limits.h"
#include "opal/base/signals_blocked.h"
#include "opal/progress/placement.h"

namespace sluice {
namespace {

constexpr Nanos kBackOff = 50 * kMicrosecond;
constexpr Nanos kLongestSleep = 200 * kMillisecond;
// Ringing the doorbell costs the application a system call, so ticks go on after the last work.
// But each takes the application's core for longer than that, so they are few.
constexpr int kTicksAfterWork = 4;

event_base* make_base() {
  const std::unique_ptr<event_config, decltype(&event_config_free)> config(event_config_new(),
                                                                           event_config_free);
  if (!config) throw std::bad_alloc();
  event_config_set_flag(config.get(), EVENT_BASE_FLAG_NOLOCK);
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

}  // namespace

Assist::Assist(Runtime& runtime, const Settings& settings,
               std::span<const std::unique_ptr<Worker>> workers, Heartbeat& heartbeat,
               Tallies& tallies, std::function<void(Nanos)> watch)
    : runtime_(runtime),
      settings_(settings),
      workers_(workers),
      heartbeat_(heartbeat),
      tallies_(tallies),
      watch_(std::move(watch)),
      doorbell_(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)),
      base_(make_base(), event_base_free),
      alarm_(make_event(heartbeat.open_alarm())),
      bell_(make_event(doorbell_.number())) {
  event_add(alarm_.get(), nullptr);
  event_add(bell_.get(), nullptr);
  const SignalsBlocked blocked;
  const DefaultFloatEnvironment for_hwloc;
  thread_ = std::thread([this] { run(); });
  pthread_setname_np(thread_.native_handle(), "sluice-assist");
  place();
}

Assist::~Assist() {
  stopping_ = true;
  wake();
  thread_.join();
  for (const auto& worker : workers_) {
    const Guard guard(worker->mutex());
    worker->context().queues.assist_doorbell = -1;
  }
}

void Assist::wake() const { eventfd_write(doorbell_.number(), 1); }

Assist::Event Assist::make_event(int descriptor) {
  if (!base_ || descriptor < 0) {
    fail(Cause::kSystem, "cannot start the assist thread: ", describe(Shortage::kDescriptors));
  }
  const auto on_ready = [](int ready, short /*what*/, void* self) {
    Assist& assist = *static_cast<Assist*>(self);
    eventfd_t rings = 0;
    if (ready == assist.doorbell_.number()) eventfd_read(ready, &rings);
    assist.unannounced_ &= ready == event_get_fd(assist.alarm_.get());
  };
  Event made(event_new(base_.get(), descriptor, EV_READ | EV_PERSIST, on_ready, this), event_free);
  if (!made) throw std::bad_alloc();
  return made;
}

// Not left to the thread, where it would read the environment while the application runs.
void Assist::place() {
  try {
    const int64_t chosen = settings_.progress_thread_cpu;
    const std::string cpus =
        place_assist_thread(thread_.native_handle(),
                            chosen == Settings::kAuto ? runtime_.spare_cpus()
                                                      : std::vector{static_cast<uint32_t>(chosen)});
    if (settings_.verbose) runtime_.log("assist thread on CPUs " + cpus);
  } catch (const std::exception& error) {
    runtime_.log(text("warning: ", error.what()));
  }
}

void Assist::run() {
  // A thread inherits its maker's traps, rounding and flushing to zero.
  std::fesetenv(FE_DFL_ENV);
  if (!heartbeat_.crowded()) ask_for_short_slice();
  while (!stopping_) {
    turn();
    event_base_loop(base_.get(), EVLOOP_ONCE);
    tallies_[Counter::kAssistWakeups].add(1);
  }
}

void Assist::turn() {
  const Nanos now = runtime_.now();
  const bool unannounced = std::exchange(unannounced_, false);
  if (heartbeat_.dense(now) && (heartbeat_.crowded() || !lateness_.stays_listening())) {
    listen(false);
    stood_back_ = true;
    return heartbeat_.ring_when_polls_end(now);
  }
  try {
    watch_(now);
  } catch (const std::bad_alloc&) {
    // It changes nothing that it cannot do again the next time.
  }
  Sleep deepest = Sleep::kParked;
  const uint64_t own_before = tallies_[Counter::kAssistBatches].read();
  uint64_t applied = 0;
  uint64_t received = 0;
  for (const auto& worker : workers_) {
    std::unique_lock lock(worker->mutex());
    const uint64_t before = worker->context().messages_received;
    deepest = std::max(deepest, serve(*worker, now));
    if (unannounced && worker->context().messages_received > before) deafness_.note_deaf();
    received += worker->context().messages_received;
    applied += worker->context().batches_applied;
    if (worker->unlock_and_register(lock)) deepest = Sleep::kNot;
  }
  const uint64_t own = tallies_[Counter::kAssistBatches].read();
  if (std::exchange(stood_back_, false)) lateness_.note_return(own > own_before, applied - own);
  listen(deepest <= Sleep::kTicking);
  const std::array<Nanos, 4> lengths{kLongestSleep, heartbeat_.tick(), kBackOff, 0};  // by Sleep
  heartbeat_.ring_in(
      std::min(lengths[static_cast<size_t>(deepest)], deafness_.longest_sleep(now, received)));
  unannounced_ = deepest == Sleep::kParked;
}

// The caller holds the worker's lock.
Assist::Sleep Assist::serve(Worker& worker, Nanos now) {
  constexpr int kPollsPerTurn = 8;  // then the lock is dropped and the heartbeat looked at
  WorkerContext& context = worker.context();
  const uint64_t applied = context.batches_applied;
  // What the application sent while this thread stood back shows in the answers.
  const uint64_t received = context.messages_received;
  const bool answered = std::exchange(received_[context.index], received) != received;
  if (context.queues.need_ticks() || (stood_back_ && answered)) last_work_ = now;
  context.queues.assist_doorbell = -1;
  int polls = 0;
  while (polls < kPollsPerTurn && worker.poll(Worker::Poller::kAssist) > 0) ++polls;
  tallies_[Counter::kAssistBatches].add(context.batches_applied - applied);

  if (polls == kPollsPerTurn) return Sleep::kNot;
  for (const auto& interface : context.interfaces) {
    if (interface && !arm(*interface)) return polls > 0 ? Sleep::kNot : Sleep::kBriefly;
  }
  if (now - last_work_ <= kTicksAfterWork * heartbeat_.tick() || context.queues.need_ticks())
    return Sleep::kTicking;
  context.queues.assist_doorbell = doorbell_.number();
  return Sleep::kParked;
}

bool Assist::arm(Interface& interface) {
  if (!interface.wakes()) deafness_.note_deaf();
  if (interface.descriptor() < 0) return true;
  try {
    if (!interfaces_.contains(&interface)) {
      const auto added = interfaces_.emplace(&interface, make_event(interface.descriptor()));
      if (listening_) event_add(added.first->second.get(), nullptr);
    }
  } catch (const std::bad_alloc&) {
    return false;
  }
  return interface.arm();
}

void Assist::listen(bool on) {
  if (std::exchange(listening_, on) == on) return;
  for (const auto& [interface, readable] : interfaces_)
    on ? event_add(readable.get(), nullptr) : event_del(readable.get());
}

}  // namespace sluice
