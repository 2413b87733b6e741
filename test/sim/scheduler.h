// The virtual clock, and the one order in which fibers run and the network acts.
#pragma once

#include <deque>
#include <string>
#include <vector>

#include "test/model/random.h"
#include "test/sim/fiber.h"

namespace sim {

using sluice::Nanos;

// A distribution of times: up to `usual`, but one in `straggle_odds` up to a thousand times that.
struct Delays {
  Nanos usual = sluice::kMicrosecond;
  int straggle_odds = 0;  // zero: never

  Nanos draw(model::Random& random) const;
};

class Scheduler {
 public:
  using Action = std::function<void()>;

  // Nothing has moved for this long: longer than any delay, shorter than the longest batch age.
  static constexpr Nanos kDeadlockAfter = 8 * sluice::kSecond;

  struct Task {
    explicit Task(Action body) : fiber(std::move(body)) {}

    Fiber fiber;
    uint64_t ticket = 0;  // of the event that will resume it
    Nanos resumes_at = 0;
    bool wakeable = false;
  };

  // `describe` tells what the ranks are waiting for, when none can move.
  Scheduler(uint64_t seed, std::function<std::string()> describe);

  Task& spawn(Action body);
  // Until all tasks have ended and all actions have run.
  void run();

  // `check` runs before every event.
  void watch(Action check) { watch_ = std::move(check); }

  Nanos now() const { return now_; }
  Nanos quiet_for() const { return now_ - moved_at_; }
  void after(Nanos delay, Action action);

  // For the running task. wake() cuts a doze short, but not a sleep.
  void sleep(Nanos time) { suspend(time, false); }
  void doze(Nanos time) { suspend(time, true); }
  void wake(Task& task, Nanos delay);

  // An application has got further.
  void note_step();
  // Something was tried. Fails if that goes on and on while no application gets further.
  void note_effort();
  // Adds to the history, of which a replay must have the same digest.
  void record(const char* what, std::initializer_list<uint64_t> values);
  uint64_t digest() const { return digest_; }

  static inline bool tracing = false;  // prints the history
  model::Random random;

 private:
  struct Event {
    Nanos at;
    uint64_t ticket;
    Task* task;
    Action action;
  };

  static bool later(const Event& a, const Event& b);
  void push(Nanos delay, Task* task, Action action);
  void suspend(Nanos time, bool wakeable);
  Fiber& advance();
  [[noreturn]] void give_up(const char* verdict);

  std::function<std::string()> describe_;
  Action watch_;
  Fiber home_;
  std::deque<Task> tasks_;
  Task* running_ = nullptr;
  std::vector<Event> events_;  // a heap
  uint64_t tickets_ = 0;
  uint64_t efforts_ = 0;
  uint64_t digest_ = 0;
  Nanos now_ = 0;
  Nanos moved_at_ = 0;
};

}  // namespace sim
