// Whether the application is inside MPI cannot be observed, but its polling can. Waking the assist
// thread to look would take the core from the application for tens of microseconds, so dense polls
// put off the thread's alarm instead.
#pragma once

#include <limits>

#include "opal/base/runtime.h"
#include "opal/memory/mapping.h"
#include "opal/stats/counters.h"

namespace sluice {

inline constexpr Nanos kTick = 500 * kMicrosecond;

// Threads that race here can only move a wakeup by a few ticks.
class alignas(kCacheLine) Heartbeat {
 public:
  explicit Heartbeat(Runtime& runtime, bool crowded = false)
      : runtime_(runtime), crowded_(crowded) {}

  // For each poll of an application thread.
  void beat() {
    beats_.add(1);
    if (beats_.read() % kBeatsPerLook == 0 && alarm_.number() >= 0) [[unlikely]] {
      look(runtime_.now());
    }
  }
  // A wait counts for a full round of polls. Otherwise a thread that takes each answer before the
  // application has polled would keep doing so, and waking for each.
  void begin_wait(Nanos now) {
    if (alarm_.number() >= 0) look(now);
  }
  // A wait that gives its core away polls seldom, but whenever it has a core. The assist thread
  // would only compete with it for one.
  void begin_yielding() { yielding_waits_.fetch_add(1, std::memory_order_relaxed); }
  void end_yielding() { yielding_waits_.fetch_sub(1, std::memory_order_relaxed); }
  uint64_t beats() const { return beats_.read(); }

  // The rest is for the assist thread. This comes before the first beat, and returns a descriptor
  // that is readable from when the alarm rings until it is set again, or else a negative number.
  int open_alarm();
  bool dense(Nanos now) const {
    return yielding() || now < dense_until_.load(std::memory_order_relaxed);
  }
  // Where ranks outnumber CPUs, the thread would preempt one that may hold a lock which others
  // need.
  bool crowded() const { return crowded_; }
  Nanos tick() const { return crowded_ ? 20 * kTick : kTick; }
  void ring_in(Nanos sleep);
  void ring_when_polls_end(Nanos now);

 private:
  static constexpr uint64_t kBeatsPerLook = 16;
  static constexpr Nanos kNever = std::numeric_limits<Nanos>::max();

  bool yielding() const { return yielding_waits_.load(std::memory_order_relaxed) > 0; }
  void look(Nanos now);
  void set_alarm(Nanos sleep);

  Runtime& runtime_;
  const bool crowded_;
  Descriptor alarm_;
  Tally beats_;
  std::atomic<uint32_t> yielding_waits_{0};
  std::atomic<Nanos> last_look_{0};
  std::atomic<Nanos> dense_since_{0};
  std::atomic<Nanos> dense_until_{0};
  std::atomic<Nanos> put_off_at_{kNever};
};

}  // namespace sluice
