#include "test/sim/scheduler.h"

#include <algorithm>
#include <cinttypes>
#include <tuple>

#include "test/sim/billing.h"
#include "test/sim/verdict.h"

namespace sim {

Nanos Delays::draw(model::Random& random) const {
  const Nanos time = random.between(1, static_cast<int>(usual));
  return straggle_odds > 0 && random.one_in(straggle_odds) ? time * random.size_up_to(1024) : time;
}

Scheduler::Scheduler(uint64_t seed, std::function<std::string()> describe)
    : random(seed), describe_(std::move(describe)) {}

Scheduler::Task& Scheduler::spawn(Action body) {
  Task& task = tasks_.emplace_back([this, body = std::move(body)] {
    body();
    Fiber& own = running_->fiber;
    own.leave_for(advance());
  });
  push(random.below(sluice::kMicrosecond), &task, {});
  return task;
}

void Scheduler::run() { home_.switch_to(advance()); }

bool Scheduler::later(const Event& a, const Event& b) {
  return std::tie(a.at, a.ticket) > std::tie(b.at, b.ticket);
}

void Scheduler::push(Nanos delay, Task* task, Action action) {
  const Billing billing(kNobody);
  events_.push_back({now_ + delay, ++tickets_, task, std::move(action)});
  std::push_heap(events_.begin(), events_.end(), later);
  if (!task) return;
  task->ticket = tickets_;
  task->resumes_at = now_ + delay;
}

void Scheduler::after(Nanos delay, Action action) { push(delay, nullptr, std::move(action)); }

void Scheduler::wake(Task& task, Nanos delay) {
  if (task.wakeable && now_ + delay < task.resumes_at) push(delay, &task, {});
}

void Scheduler::suspend(Nanos time, bool wakeable) {
  const Billing billing(kNobody);
  Task& own = *running_;
  own.wakeable = wakeable;
  push(time, &own, {});
  Fiber& next = advance();
  if (&next != &own.fiber) own.fiber.switch_to(next);
}

// Runs actions until a task is due.
Fiber& Scheduler::advance() {
  while (!events_.empty()) {
    std::pop_heap(events_.begin(), events_.end(), later);
    const Event event = std::move(events_.back());
    events_.pop_back();
    if (event.task && event.task->ticket != event.ticket) continue;
    if (watch_) watch_();
    now_ = event.at;
    if (!event.task) {
      moved_at_ = now_;
      event.action();
      continue;
    }
    if (quiet_for() > kDeadlockAfter) give_up("deadlock");
    record("resume", {event.ticket});
    running_ = event.task;
    running_->wakeable = false;
    return running_->fiber;
  }
  return home_;
}

void Scheduler::note_step() {
  moved_at_ = now_;
  efforts_ = 0;
}

void Scheduler::note_effort() {
  constexpr uint64_t kMostEfforts = 20'000'000;
  if (++efforts_ > kMostEfforts) give_up("livelock");
}

void Scheduler::give_up(const char* verdict) {
  fail(verdict, " at ", moved_at_, " ns, history ", digest_, describe_());
}

void Scheduler::record(const char* what, std::initializer_list<uint64_t> values) {
  for (const uint64_t value : values) digest_ = model::Random(digest_ + now_ + value).bits();
  if (!tracing) return;
  std::printf("%12" PRId64 " %s", now_, what);
  for (const uint64_t value : values) std::printf(" %" PRIu64, value);
  std::putchar('\n');
}

}  // namespace sim
