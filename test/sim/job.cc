#include "test/sim/job.h"

#include <algorithm>

#include "test/sim/billing.h"

namespace sim {
namespace {

Ledger make_ledger(const Conditions& conditions) {
  std::vector<uint32_t> credits;
  credits.reserve(conditions.processes.size());
  for (const ProcessConditions& process : conditions.processes) {
    credits.push_back(process.settings.max_outstanding_batches);
  }
  return {conditions.processes[0].settings.first_sequence, std::move(credits)};
}

// On a crowded host every idle spin yields, which is where fibers take turns.
sluice::Identity identity_of(const Conditions& conditions, int process, bool threaded) {
  return {.name = static_cast<sluice::ProcessName>(process),
          .job_ranks = static_cast<uint32_t>(conditions.ranks()),
          .host_name = std::to_string(conditions.processes[process].host),
          .threads = threaded,
          .crowded = true};
}

}  // namespace

Member::Member(Job& job, int process_number, bool threaded)
    : job_(job),
      number(process_number),
      conditions(job.conditions.processes[number]),
      engine(*this, identity_of(job.conditions, number, threaded), conditions.settings,
             {[this] {
                return sluice::TransportPlan::Network{
                    job_.network.attach(number, [this] { wake(); }), "sim"};
              },
              false}) {}

Nanos Member::now() { return job_.scheduler.now(); }

void Member::yield() { job_.running_->idle(); }

void Member::wake() {
  for (Thread* thread : threads) thread->wake();
}

void Member::complete(sluice::Request* request, sluice::Cause outcome) {
  require(outcome == sluice::Cause::kNone, "a request of process ", number, " failed");
  require(!std::exchange(request->done, true), "a request of process ", number, " ended twice");
}

void Member::require_buffers_returned() const {
  // Each worker may sort one routed batch beyond the budget.
  const uint64_t allowance =
      count(sluice::Counter::kBatchesRelayed) == 0
          ? 0
          : uint64_t{4} * engine.workers.planned() * engine.workers.batch_bytes();
  const uint64_t peak = count(sluice::Counter::kPeakBufferBytes);
  require(peak <= conditions.settings.buffer_budget + allowance, "process ", number, " used ", peak,
          " bytes of buffers on a budget of ", conditions.settings.buffer_budget);
  for (const auto& worker : engine.workers.all()) {
    require(worker->context().pools.in_use() == 0, "process ", number, " never returned ",
            worker->context().pools.in_use(), " bytes of buffers");
  }
}

Thread::Thread(Job& job, Member& process, Communicator& group, int thread_index)
    : member(process), index(thread_index), job_(job), group_(group), rank_(group.threads.size()) {
  group.threads.push_back(this);
  member.threads.push_back(this);
}

model::Random& Thread::random() { return job_.scheduler.random; }

void Thread::allreduce_or(std::span<std::byte> bytes) {
  if (!group_.round) {
    const Billing billing(kNobody);
    group_.round = std::make_shared<Communicator::Round>();
    group_.round->parts.resize(bytes.size());
  }
  const std::shared_ptr round = group_.round;
  require(round->parts.size() == bytes.size(), "the ranks are in different collectives");
  // Nearly all of a gather's step is zeros, which memcmp skips quickly even under a sanitizer.
  static constexpr std::array<std::byte, 1024> kZeros{};
  for (size_t at = 0; at < bytes.size(); at += kZeros.size()) {
    const auto block = bytes.subspan(at, std::min(kZeros.size(), bytes.size() - at));
    if (std::memcmp(block.data(), kZeros.data(), block.size()) == 0) continue;
    for (size_t i = 0; i < block.size(); ++i) round->parts[at + i] |= block[i];
  }
  if (++round->arrived == size()) {
    group_.round.reset();
    job_.scheduler.note_step();
    for (Thread* thread : group_.threads) thread->wake();
  }
  spin_until([&] { return round->arrived == size(); });
  std::ranges::copy(round->parts, bytes.begin());
}

void Thread::barrier() {
  call("MPI_Barrier", [&] { allreduce_or({}); });
  member.engine.news.note();
}

void Thread::poll_for(Nanos time) {
  const Nanos end = job_.scheduler.now() + time;
  job_.scheduler.after(time, [this] { wake(); });
  await("a pause", [&] { return job_.scheduler.now() >= end; });
}

std::unique_ptr<sluice::rma::Window> Thread::make_window(const sluice::WindowPlan& plan) {
  std::unique_ptr<sluice::rma::Window> window;
  call("MPI_Win_create", [&] {
    window = std::make_unique<sluice::rma::Window>(member.engine, lock_order_, *this, plan,
                                                   sluice::rma::Hints(member.engine.settings));
  });
  return window;
}

void Thread::begin_call(const char* name) {
  const ProcessConditions& conditions = member.conditions;
  call_ = name;
  if (conditions.absence_odds > 0 && random().one_in(conditions.absence_odds)) {
    job_.scheduler.sleep(conditions.absence.draw(random()));
  }
  resume();
  busy_at_ = job_.scheduler.now();
  job_.scheduler.record(name, {uint64_t(member.number), uint64_t(index)});
}

void Thread::end_call() {
  call_ = nullptr;
  job_.scheduler.note_step();
}

// Nothing announces a store to shared memory or the passing of time, so a waiting thread looks
// again by itself: ever more rarely, but soon while others are getting on.
void Thread::idle() {
  constexpr Nanos kBackOff = 8;
  constexpr Nanos kLongestWhileLively = 2 * sluice::kMillisecond;
  constexpr Nanos kLongest = 100 * sluice::kMillisecond;
  Scheduler& scheduler = job_.scheduler;
  const Nanos longest = std::clamp(scheduler.quiet_for(), kLongestWhileLively, kLongest);
  const Nanos waited = scheduler.now() - busy_at_ + job_.conditions.weather.delays.usual;
  scheduler.doze(random().between(1, static_cast<int>(std::min(kBackOff * waited, longest))));
  resume();
}

void Thread::resume() {
  job_.running_ = this;
  sluice::current_call = call_;
}

void Thread::wake() { job_.scheduler.wake(*task_, member.conditions.reaction.draw(random())); }

Job::Job(Conditions given)
    : conditions(std::move(given)),
      scheduler(conditions.seed, [this] { return describe_waits(); }),
      network(scheduler, conditions.weather, make_ledger(conditions)) {}

void Job::start_threads(int index, const Program& program) {
  std::vector<Member*> order;
  order.reserve(members_.size());
  for (Member& member : members_) order.push_back(&member);
  if (conditions.shuffled_ranks) scheduler.random.shuffle(order);
  Communicator& group = communicators_.emplace_back();
  for (Member* member : order) {
    Thread& thread = threads_.emplace_back(*this, *member, group, index);
    thread.task_ = &scheduler.spawn([&thread, &program] {
      const Billing billing(thread.member.number);
      try {
        program(thread);
      } catch (const std::exception& error) {
        fail("process ", thread.member.number, ": ", sluice::current_call, ": ", error.what());
      }
    });
  }
}

// A process that has ended polls no more, so it must have left nobody waiting.
uint64_t Job::run(int threads, const Program& program) {
  for (int number = 0; number < conditions.ranks(); ++number) {
    members_.emplace_back(*this, number, threads > 1);
  }
  for (int index = 0; index < threads; ++index) start_threads(index, program);
  scheduler.run();
  for (const Member& member : members_) {
    if (!loses_a_rank) member.require_buffers_returned();
    totals += member.engine.totals();
  }
  threads_.clear();
  members_.clear();
  if (!loses_a_rank) network.require_settled();
  return scheduler.digest();
}

std::string Job::describe_waits() const {
  std::string report;
  for (const Member& member : members_) {
    for (const Thread* thread : member.threads) {
      if (!thread->call_) continue;
      report += sluice::text("\nprocess ", member.number, ", thread ", thread->index, " (rank ",
                             thread->rank_, ") is in ", thread->call_);
    }
    if (!member.last_words.empty()) report += "\n" + member.last_words;
  }
  return report;
}

}  // namespace sim
