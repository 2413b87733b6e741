// When the assist thread's alarm rings, on a made-up clock and seen through the linker's --wrap.
#include "opal/progress/heartbeat.h"

#include <sys/timerfd.h>

#include "opal/progress/deafness.h"
#include "opal/progress/lateness.h"
#include "test/unit/support.h"

namespace sluice {
namespace {

Bystander runtime;
Nanos rings_at = 0;
int alarms_set = 0;

}  // namespace

// NOLINTNEXTLINE(bugprone-reserved-identifier,readability-identifier-naming)
extern "C" int __wrap_timerfd_settime(int, int, const itimerspec* once, itimerspec*) {
  rings_at = runtime.time + once->it_value.tv_sec * kSecond + once->it_value.tv_nsec;
  ++alarms_set;
  return 0;
}

namespace {

struct Polling : testing::Test {
  Polling() { EXPECT_GE(heartbeat.open_alarm(), 0); }

  // Returns whether the alarm stayed silent.
  bool poll(Nanos gap, Nanos duration) {
    for (const Nanos end = runtime.time + duration; runtime.time < end; heartbeat.beat()) {
      runtime.time += gap;
      if (runtime.time >= rings_at) return false;
    }
    return true;
  }

  Heartbeat heartbeat{runtime};
};

TEST_F(Polling, DensePollsKeepTheAlarmSilentUntilSoonAfterTheyEnd) {
  for (const Nanos gap : {Nanos{100}, kMicrosecond, 24 * kMicrosecond}) {
    for (const Nanos duration : {kMillisecond, 30 * kMillisecond, kSecond}) {
      heartbeat.ring_in(10 * kSecond);
      poll(gap, kMillisecond);
      ASSERT_TRUE(heartbeat.dense(runtime.time));
      heartbeat.ring_when_polls_end(runtime.time);
      alarms_set = 0;
      EXPECT_TRUE(poll(gap, duration)) << gap;
      EXPECT_LE(alarms_set, 12 + duration / (2 * kMillisecond));
      EXPECT_LE(rings_at - runtime.time, duration > kMillisecond ? 5 * kTick : 2 * kTick);
      EXPECT_FALSE(heartbeat.dense(runtime.time + kTick));
    }
  }
}

TEST_F(Polling, SparsePollsLetItRing) {
  heartbeat.ring_when_polls_end(runtime.time);
  EXPECT_FALSE(poll(30 * kMicrosecond, 3 * kTick));
  heartbeat.ring_in(kSecond);
  poll(30 * kMicrosecond, 3 * kTick);
  EXPECT_FALSE(heartbeat.dense(runtime.time));
}

TEST_F(Polling, AParkedThreadIsLeftAlone) {
  heartbeat.ring_when_polls_end(runtime.time);
  heartbeat.ring_in(kSecond);
  const Nanos parked_until = rings_at;
  poll(kMicrosecond, 10 * kMillisecond);
  EXPECT_EQ(rings_at, parked_until);
}

TEST_F(Polling, WaitsThatEndAtTheirFirstPollAreDense) {
  for (int wait = 0; wait < 2; ++wait) heartbeat.begin_wait(runtime.time += 50 * kMicrosecond);
  EXPECT_TRUE(heartbeat.dense(runtime.time));
}

TEST_F(Polling, AYieldingWaitIsDenseHoweverSeldomItPolls) {
  heartbeat.begin_yielding();
  heartbeat.begin_yielding();
  heartbeat.end_yielding();
  EXPECT_TRUE(heartbeat.dense(runtime.time += kSecond));
  heartbeat.ring_when_polls_end(runtime.time);
  EXPECT_TRUE(poll(30 * kMicrosecond, kSecond));  // as in SparsePollsLetItRing
  heartbeat.end_yielding();
  EXPECT_LE(rings_at - runtime.time, 5 * kTick);
  EXPECT_FALSE(heartbeat.dense(runtime.time + kTick));
}

TEST_F(Polling, NoSleepAtAllStillSetsTheAlarm) {
  heartbeat.ring_in(0);
  EXPECT_EQ(rings_at, runtime.time + 1);
}

TEST(Deafness, TheTimerBacksOffAtRestAndIsQuickAgainAfterAMessage) {
  Deafness deafness;
  Nanos now = kSecond;
  EXPECT_GT(deafness.longest_sleep(now, 1), kSecond);
  deafness.note_deaf();
  int wakeups = 0;
  for (; now < 2 * kSecond; ++wakeups) {
    const Nanos sleep = deafness.longest_sleep(now, 1);
    EXPECT_LE(sleep, std::max((now - kSecond) / 4, Deafness::kShortest));
    now += sleep;
  }
  EXPECT_LE(wakeups, 130);
  EXPECT_EQ(deafness.longest_sleep(now + 1000 * kSecond, 1), Deafness::kLongest);
  EXPECT_EQ(deafness.longest_sleep(now + 1001 * kSecond, 2), Deafness::kShortest);
}

int wakeups_listened(Lateness& lateness) {
  int count = 0;
  while (lateness.stays_listening()) ++count;
  return count;
}

TEST(Lateness, TheThreadListensEverLongerOnlyWhileItKeepsComingLate) {
  Lateness lateness;
  EXPECT_EQ(wakeups_listened(lateness), 0);
  for (const int expected : {1, 5, 21, 85, 341, 1024, 1024}) {
    lateness.note_return(true, 0);
    EXPECT_EQ(wakeups_listened(lateness), expected);
  }
  lateness.note_return(false, 0);
  EXPECT_EQ(wakeups_listened(lateness), 0);
  for (uint64_t polled = 100; polled < 1000; polled += 100) {
    lateness.note_return(true, polled);
    EXPECT_EQ(wakeups_listened(lateness), 0);
  }
}

}  // namespace
}  // namespace sluice
