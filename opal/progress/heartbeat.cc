#include "opal/progress/heartbeat.h"

#include <sys/timerfd.h>

#include <algorithm>

namespace sluice {
namespace {

// Polls further apart than this, on average, serve peers worse than the thread would.
constexpr Nanos kDenseGap = 25 * kMicrosecond;
// Setting a near alarm reprograms the CPU's timer, which takes microseconds in a virtual machine.
// So the steps grow, to a share of the time for which polls have been dense.
constexpr Nanos kStepsPerPhase = 4;
constexpr Nanos kLongestStep = 2 * kMillisecond;

}  // namespace

int Heartbeat::open_alarm() {
  alarm_ = Descriptor(timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC));
  return alarm_.number();
}

void Heartbeat::ring_in(Nanos sleep) {
  put_off_at_.store(kNever, std::memory_order_relaxed);
  set_alarm(sleep);
}

void Heartbeat::ring_when_polls_end(Nanos now) {
  set_alarm(std::max(yielding() ? kLongestStep : 0, tick()));
  dense_since_.store(now, std::memory_order_relaxed);
  put_off_at_.store(now, std::memory_order_relaxed);
}

void Heartbeat::look(Nanos now) {
  constexpr Nanos kDenseLook = kBeatsPerLook * kDenseGap;
  static_assert(kDenseLook < kTick, "dense polls must come by before the alarm rings");
  const Nanos since = now - last_look_.load(std::memory_order_relaxed);
  last_look_.store(now, std::memory_order_relaxed);
  if (since >= kDenseLook && !yielding()) return;
  dense_until_.store(now + kDenseLook, std::memory_order_relaxed);
  if (now < put_off_at_.load(std::memory_order_relaxed)) return;
  const Nanos phase = now - dense_since_.load(std::memory_order_relaxed);
  const Nanos step =
      yielding() ? kLongestStep : std::clamp(phase / kStepsPerPhase, kTick, kLongestStep);
  put_off_at_.store(now + step, std::memory_order_relaxed);
  set_alarm(step + tick());
}

// A time of zero would switch the alarm off.
void Heartbeat::set_alarm(Nanos sleep) {
  const itimerspec once{{}, {sleep / kSecond, std::max<Nanos>(sleep % kSecond, 1)}};
  timerfd_settime(alarm_.number(), 0, &once, nullptr);
}

}  // namespace sluice
