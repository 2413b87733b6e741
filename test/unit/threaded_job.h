// Several ranks in one process, each with its real assist thread and any number of its own.
#pragma once

#include <gtest/gtest.h>

#include <chrono>
#include <condition_variable>
#include <thread>

#include "ompi/rma/window.h"
#include "test/unit/memory_transport.h"

struct sluice::Request {
  std::atomic<bool> done{false};
};

namespace threaded {

using namespace sluice;

struct Conditions {
  Rank ranks = 2;
  Rank ranks_per_host = 1;
  bool threads = true;
  LinkKind link = LinkKind::kMessages;
  Settings settings{};
  bool crowded = true;
  uint32_t ranks_on_host = 1;  // as the launcher tells it
  // ThreadSanitizer cannot follow a message between two mappings of one mailbox, so with these a
  // test may read its own window only through the engine.
  bool mailboxes = false;
};

// Everything goes in batches, and none leaves for its age, so they can be counted.
inline Conditions unhurried(LinkKind link, const char* batch_bytes = "auto",
                            const char* budget = "64M") {
  Conditions conditions{.threads = false, .link = link};
  find_parameter("batch_bytes")->assign(conditions.settings, batch_bytes);
  find_parameter("buffer_budget")->assign(conditions.settings, budget);
  find_parameter("rdma_threshold")->assign(conditions.settings, "never");
  find_parameter("batch_age_us")->assign(conditions.settings, "10000000");
  return conditions;
}

class Member final : public Runtime {
 public:
  Member(const Conditions& conditions, Rank rank, std::deque<memory_transport::Mailbox>& mailboxes)
      : process(*this,
                {rank, conditions.ranks, std::to_string(rank / conditions.ranks_per_host),
                 conditions.threads, conditions.crowded, conditions.ranks_on_host},
                conditions.settings,
                {[this, &mailboxes, link = conditions.link] {
                   ++networks_opened;
                   return TransportPlan::Network{
                       std::make_unique<memory_transport::MemoryTransport>(mailboxes, link),
                       network_name};
                 },
                 conditions.mailboxes}) {}

  Nanos now() override { return std::chrono::steady_clock::now().time_since_epoch().count(); }
  void log(const std::string& line) override { ADD_FAILURE() << line; }
  void poll() override {}
  void yield() override { std::this_thread::yield(); }
  void complete(Request* request, Cause outcome) override {
    EXPECT_EQ(outcome, Cause::kNone);
    EXPECT_FALSE(request->done.exchange(true));
  }
  void abort_job() override { std::abort(); }
  std::vector<uint32_t> spare_cpus() override {
    if (asked_for_cpus) asked_for_cpus();
    return {};
  }

  std::function<void()> asked_for_cpus;
  const char* network_name = "memory";
  std::atomic<int> networks_opened = 0;
  Process process;
  rma::LockOrder lock_order;
};

// A rank that waits here sleeps, and so leaves its peers to the assist thread.
class Communicator {
 public:
  void allreduce_or(Rank ranks, std::span<std::byte> bytes) {
    std::unique_lock lock(mutex_);
    if (!parts_) parts_ = std::make_shared<std::vector<std::byte>>(bytes.size());
    auto parts = parts_;
    std::ranges::transform(bytes, *parts, parts->begin(), std::bit_or());
    if (++arrived_ % ranks == 0) {
      parts_.reset();
      all_arrived_.notify_all();
    }
    all_arrived_.wait(lock, [&] { return parts_ != parts; });
    std::ranges::copy(*parts, bytes.begin());
  }

 private:
  std::mutex mutex_;
  std::condition_variable all_arrived_;
  std::shared_ptr<std::vector<std::byte>> parts_;
  uint64_t arrived_ = 0;
};

// One rank's view of the job. Threads that make windows at once use different communicators.
class Seat final : public Collectives {
 public:
  Seat(Member& own, std::span<Communicator> communicators)
      : member(own), communicators_(communicators) {}

  Seat duplicate(size_t index) const { return {member, communicators_.subspan(1 + index)}; }

  Rank rank() const override { return job_rank(member.process.identity.name); }
  Rank size() const override { return member.process.identity.job_ranks; }
  uint32_t host() const override {
    return apart ? rank() : std::stoi(member.process.identity.host_name);
  }
  void allreduce_or(std::span<std::byte> bytes) override {
    communicators_[0].allreduce_or(size(), bytes);
  }
  void barrier() { allreduce_or({}); }
  uint64_t count(Counter counter) const { return member.process.totals()[counter]; }

  Member& member;
  bool apart = false;  // each rank claims a host of its own

 private:
  std::span<Communicator> communicators_;
};

inline void in_threads(size_t count, const std::function<void(size_t)>& body) {
  std::vector<std::thread> threads;
  threads.reserve(count);
  for (size_t i = 0; i < count; ++i) threads.emplace_back(body, i);
  for (std::thread& thread : threads) thread.join();
}

inline void run_job(const Conditions& conditions, const std::function<void(Seat&)>& program) {
  std::vector<std::deque<memory_transport::Mailbox>> mailboxes(conditions.ranks);
  std::array<Communicator, 8> communicators;
  in_threads(conditions.ranks, [&](size_t rank) {
    Member member(conditions, rank, mailboxes[rank]);
    Seat seat(member, communicators);
    program(seat);
    seat.barrier();
  });
}

}  // namespace threaded
