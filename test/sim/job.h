// A simulated job: real engines, each with a runtime whose threads are fibers.
#pragma once

#include "ompi/rma/window.h"
#include "test/model/plain_call.h"
#include "test/sim/conditions.h"

struct sluice::Request {
  bool done = false;
};

namespace sim {

class Job;
class Thread;

// One process, as its engine sees the runtime around it.
class Member final : public sluice::Runtime {
 public:
  Member(Job& job, int process_number, bool threaded);

  Nanos now() override;
  void log(const std::string& line) override { last_words = line; }
  void poll() override { engine.poll_for_runtime(); }
  void yield() override;
  void complete(sluice::Request* request, sluice::Cause outcome) override;
  void abort_job() override { fail("process ", number, " aborts the job"); }

  void wake();
  uint64_t count(sluice::Counter counter) const { return engine.totals()[counter]; }
  void require_buffers_returned() const;

 private:
  Job& job_;

 public:
  const int number;
  const ProcessConditions& conditions;
  std::vector<Thread*> threads;
  std::string last_words;
  sluice::Process engine;
};

// The threads of one index, one from each process.
struct Communicator {
  struct Round {
    std::vector<std::byte> parts;
    size_t arrived = 0;
  };

  std::vector<Thread*> threads;  // by rank
  std::shared_ptr<Round> round;
};

// What a rank's program runs on.
class Thread final : public sluice::Collectives {
 public:
  Thread(Job& job, Member& process, Communicator& group, int thread_index);

  sluice::Rank rank() const override { return rank_; }
  sluice::Rank size() const override { return group_.threads.size(); }
  uint32_t host() const override { return member.conditions.host; }
  void allreduce_or(std::span<std::byte> bytes) override;
  void barrier();

  // Makes one MPI call, perhaps after some time outside MPI.
  template <class Call>
  void call(const char* name, Call body) {
    begin_call(name);
    body();
    end_call();
  }

  // Waits as the runtime would, serving the engine meanwhile.
  template <class Done>
  void await(const char* name, Done done) {
    call(name, [&] { spin_until(done); });
  }

  // Stays inside MPI for so long.
  void poll_for(Nanos time);

  // Collective. The hints are the defaults that the settings give.
  std::unique_ptr<sluice::rma::Window> make_window(const sluice::WindowPlan& plan);

  model::Random& random();

  Member& member;
  const int index;

 private:
  friend class Job;
  friend class Member;

  template <class Done>
  void spin_until(Done done) {
    while (!done()) {
      if (member.engine.poll_for_runtime() == 0) idle();
    }
  }
  void begin_call(const char* name);
  void end_call();
  void idle();
  void resume();
  void wake();

  Job& job_;
  Communicator& group_;
  sluice::Rank rank_;
  sluice::rma::LockOrder lock_order_;  // it tells threads apart by an id that fibers share
  Scheduler::Task* task_ = nullptr;
  const char* call_ = nullptr;
  Nanos busy_at_ = 0;
};

class Job {
 public:
  // Of all jobs so far.
  static inline sluice::Totals totals;

  using Program = std::function<void(Thread&)>;

  explicit Job(Conditions given);

  // Runs `program` on every thread of every process, then checks that budgets were kept and that
  // all credits, buffers and registrations came back. Returns the digest of the history.
  uint64_t run(int threads, const Program& program);

  const Conditions conditions;
  Scheduler scheduler;
  Network network;
  bool loses_a_rank = false;  // so credits and buffers need not come back

 private:
  friend class Member;
  friend class Thread;

  void start_threads(int index, const Program& program);
  std::string describe_waits() const;

  std::deque<Member> members_;
  std::deque<Communicator> communicators_;
  std::deque<Thread> threads_;
  Thread* running_ = nullptr;
};

}  // namespace sim
