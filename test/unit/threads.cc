// The engine under real threads. ThreadSanitizer judges the hand-offs, and the tests the values.
#include <numeric>

#include "test/unit/cells.h"

namespace threaded {
namespace {

struct Variant {
  const char* name;
  std::vector<std::pair<const char*, const char*>> settings;
  LinkKind link = LinkKind::kMessages;
};

std::ostream& operator<<(std::ostream& out, const Variant& variant) { return out << variant.name; }

class Threads : public testing::TestWithParam<Variant> {
 protected:
  static Conditions with_ranks(Rank ranks) {
    Conditions conditions{.ranks = ranks, .link = GetParam().link};
    for (const auto& [name, value] : GetParam().settings) {
      find_parameter(name)->assign(conditions.settings, value);
    }
    conditions.settings.first_sequence = UINT32_MAX - 20;
    return conditions;
  }
};

INSTANTIATE_TEST_SUITE_P(Engine, Threads,
                         testing::Values(Variant{"Defaults", {}},
                                         Variant{"Starved",
                                                 {{"batch_bytes", "256"},
                                                  {"max_outstanding_batches", "1"},
                                                  {"buffer_budget", "16k"},
                                                  {"batch_age_us", "0"},
                                                  {"workers", "1"}}},
                                         Variant{"Rdma",
                                                 {{"rdma_threshold", "512"}, {"workers", "2"}},
                                                 LinkKind::kRdma}),
                         testing::PrintToStringParamName());

TEST_P(Threads, AppendsFlushesAndCounterReadsShareAnEpoch) {
  constexpr int kAdds = 600;
  Conditions conditions = with_ranks(3);
  conditions.ranks_per_host = 2;  // so the third rank batches by host
  for (const Flavor flavor : {Flavor::kCreate, Flavor::kAllocate}) {
    run_job(conditions, [flavor](Seat& seat) {
      Cells cells(seat, 1, flavor);
      cells.share_epoch([&](size_t thread) {
        uint64_t counted = 0;
        for (int i = 0; i < kAdds; ++i) {
          cells.add(i % 3, 0, 1);
          if (thread == 0 && i % 100 == 0) cells->passive().flush(i / 100 % 3);
          if (thread == 1 && i % 150 == 0) cells->passive().flush_all();
          if (thread == 2 && i % 20 == 0) {
            const uint64_t before = std::exchange(counted, seat.count(Counter::kAccumulates));
            EXPECT_GT(counted, before);
          }
        }
      });
      EXPECT_EQ(cells.own()[0], kAdds * kThreads);
      EXPECT_EQ(seat.count(Counter::kAccumulates), kAdds * kThreads);
    });
  }
}

TEST_P(Threads, EachRequestEndsOnceWithATicketOfItsOwn) {
  constexpr size_t kEach = 40;
  run_job(with_ranks(2), [](Seat& seat) {
    Cells cells(seat, 1);
    std::vector<int64_t> tickets(kThreads * kEach, -1);
    std::vector<Request> requests(tickets.size());
    cells.share_epoch([&](size_t thread) {
      const size_t first = thread * kEach;
      for (size_t i = first; i < first + kEach; ++i) {
        cells.request_fetch_and_add(seat.rank() == 0, 1, tickets[i], requests[i]);
      }
      for (size_t i = first; i < first + kEach; ++i) {
        while (!requests[i].done) {
          if (seat.member.process.poll_for_runtime() == 0) std::this_thread::yield();
        }
        EXPECT_GT(tickets[i], i == first ? -1 : tickets[i - 1]);
      }
    });
    std::sort(tickets.begin(), tickets.end());
    for (size_t i = 0; i < tickets.size(); ++i) EXPECT_EQ(tickets[i], i);
  });
}

TEST_P(Threads, AFlushCompletesItsThreadsTransfersWhateverOthersIssue) {
  constexpr int64_t kStripe = 200;
  run_job(with_ranks(2), [](Seat& seat) {
    Cells cells(seat, kThreads * kStripe);
    const int peer = seat.rank() == 0;
    cells.share_epoch([&](size_t thread) {
      const int64_t stripe = static_cast<int64_t>(thread) * kStripe;
      for (int64_t round = 0; round < 6; ++round) {
        std::vector<int64_t> sent(round % 2 == 0 ? kStripe : 1);
        std::vector<int64_t> seen(sent.size());
        std::iota(sent.begin(), sent.end(), stripe + 1000 * round + 1);
        cells.put(peer, stripe, sent);
        cells->passive().flush(peer);
        cells.get(peer, stripe, seen);
        cells->passive().flush_local_all();
        EXPECT_EQ(seen, sent);
      }
    });
    EXPECT_EQ(seat.count(Counter::kRdmaOperations) > 0, GetParam().link == LinkKind::kRdma);
  });
}

TEST_P(Threads, ExclusiveLocksLoseNoIncrement) {
  constexpr int kRounds = 8;
  run_job(with_ranks(kThreads), [](Seat& seat) {
    Cells cells(seat, 1);
    in_threads(kThreads, [&](size_t thread) {
      const auto target = static_cast<int>(thread);
      for (int round = 0; round < kRounds; ++round) {
        int64_t value = -1;
        cells->passive().lock(target, LockMode::kExclusive, false);
        cells.get(target, 0, {&value, 1});
        cells->passive().flush(target);
        ++value;
        cells.put(target, 0, {&value, 1});
        cells->passive().unlock(target);
      }
    });
    seat.barrier();
    EXPECT_EQ(cells.own()[0], kRounds * kThreads);
  });
}

TEST_P(Threads, WindowsComeAndGoBesideTraffic) {
  constexpr int kRounds = 4;
  run_job(with_ranks(2), [](Seat& seat) {
    Cells lasting(seat, 1);
    const int peer = seat.rank() == 0;
    lasting.share_epoch([&](size_t thread) {
      Seat own = seat.duplicate(thread);
      for (int round = 1; round <= kRounds; ++round) {
        lasting.add(peer, 0, 1);
        Cells brief(own, 1);
        brief->active().fence(true, false);
        brief.add(peer, 0, round);
        brief->active().fence(false, true);
        EXPECT_EQ(brief.own()[0], round);
        EXPECT_GE(seat.count(Counter::kAccumulates), 2 * round);
      }
    });
    EXPECT_EQ(lasting.own()[0], kRounds * kThreads);
    EXPECT_EQ(seat.count(Counter::kAccumulates), 2 * kRounds * kThreads);
  });
}

TEST_P(Threads, EarlyBatchesWaitForThePost) {
  run_job(with_ranks(2), [](Seat& seat) {
    Cells cells(seat, 1);
    const int peer = seat.rank() == 0;
    const rma::Group group(1, [=](size_t) { return peer; });
    for (int round = 1; round <= 5; ++round) {
      cells.own()[0] = 0;
      cells->active().post(group);
      cells->active().start(group);
      in_threads(kThreads, [&](size_t) {
        for (int i = 0; i < 30; ++i) cells.add(peer, 0, round);
      });
      cells->active().complete();
      cells->active().wait();
      EXPECT_EQ(cells.own()[0], 30 * round * kThreads);
    }
  });
}

TEST_P(Threads, TheAssistThreadServesATargetThatNeverPolls) {
  constexpr int kFetches = 20;
  Conditions conditions = with_ranks(2);
  conditions.threads = false;
  run_job(conditions, [](Seat& seat) {
    Cells cells(seat, 1);
    if (seat.rank() == 0) {
      cells->passive().lock(1, LockMode::kExclusive, false);
      for (int i = 0; i < kFetches; ++i) EXPECT_EQ(cells.fetch_and_add(1, 0, 1), i);
      cells->passive().unlock(1);
    }
    seat.barrier();
    EXPECT_EQ(cells.own()[0], seat.rank() * kFetches);
    // The thread counts a turn's batches before it gives up the worker.
    for (const auto& worker : seat.member.process.workers.all()) const Guard guard(worker->mutex());
    EXPECT_EQ(seat.count(Counter::kAssistBatches), seat.count(Counter::kBatchesApplied));
  });
}

TEST_P(Threads, TheAssistThreadSendsAnAgedBatch) {
  Conditions conditions = with_ranks(2);
  conditions.threads = false;
  run_job(conditions, [](Seat& seat) {
    Cells cells(seat, 1);
    cells->passive().lock_all(false);
    if (seat.rank() == 0) cells.add(1, 0, 7);
    while (seat.rank() == 1 && cells.fetch_and_add(1, 0, 0) != 7) std::this_thread::yield();
    seat.barrier();
    EXPECT_EQ(seat.count(Counter::kBatchesSent), seat.rank() == 0);
    EXPECT_EQ(seat.count(Counter::kFlushes), 0);
    cells->passive().unlock_all();
  });
}

// Below MPI_THREAD_MULTIPLE an append takes no mutex, and the assist thread seals what it finds.
TEST_P(Threads, TheAssistThreadSealsBatchesUnderALoneAppender) {
  constexpr uint64_t kSealed = 200;
  Conditions conditions = with_ranks(2);
  conditions.threads = false;
  conditions.settings.batch_age_us = 0;
  conditions.crowded = false;
  std::atomic<int64_t> added = 0;
  run_job(conditions, [&added](Seat& seat) {
    Cells cells(seat, 1);
    cells->passive().lock_all(false);
    while (seat.rank() == 0 && seat.count(Counter::kBatchesSent) < kSealed) {
      for (int i = 0; i < 50; ++i) cells.add(1, 0, 1);
      added += 50;
      std::this_thread::yield();
    }
    cells->passive().unlock_all();
    seat.barrier();
    EXPECT_EQ(cells.own()[0], seat.rank() * added);
  });
}

// A parked thread wakes 5 times a second, and one that ticks 2,000 times.
TEST(DeafNetwork, TheAssistThreadPollsItOnATimerThatBacksOff) {
  using memory_transport::Hearing;
  constexpr auto kRest = std::chrono::milliseconds(400);
  for (const Hearing hearing : {Hearing::kSaysThatItIsDeaf, Hearing::kDeafInSecret}) {
    memory_transport::hearing = hearing;
    run_job({.threads = false, .crowded = false}, [=](Seat& seat) {
      Cells cells(seat, 1);
      if (seat.rank() == 0) {
        cells->passive().lock(1, LockMode::kExclusive, false);
        for (int fetch = 0; fetch < 3; ++fetch) {
          std::this_thread::sleep_for(kRest / 5);
          EXPECT_EQ(cells.fetch_and_add(1, 0, 1), fetch);
        }
        cells->passive().unlock(1);
      }
      seat.barrier();
      const Nanos start = seat.member.now();
      const uint64_t before = seat.count(Counter::kAssistWakeups);
      std::this_thread::sleep_for(kRest);
      const uint64_t wakeups = seat.count(Counter::kAssistWakeups) - before;
      if (seat.rank() == 0) return;
      EXPECT_GE(wakeups, 8);
      EXPECT_LE(wakeups, 80 + (seat.member.now() - start) / (10 * kMillisecond));
    });
  }
  memory_transport::hearing = Hearing::kWakes;
}

// The bound follows from the time that the run took, so a slow machine cannot fail it.
TEST(Membarrier, TheRanksOfAHostShareOneRate) {
  constexpr uint32_t kRanksOnHost = 128;
  constexpr Nanos kGapOnHost = 50 * kMicrosecond;
  Conditions conditions{.threads = false, .crowded = false, .ranks_on_host = kRanksOnHost};
  conditions.settings.batch_age_us = 0;
  run_job(conditions, [](Seat& seat) {
    const Nanos start = seat.member.now();
    Cells cells(seat, 1);
    cells->passive().lock_all(false);
    while (seat.rank() == 0 && seat.count(Counter::kMembarriers) < 10) {
      cells.add(1, 0, 1);
      std::this_thread::yield();
    }
    const auto calls = static_cast<Nanos>(seat.count(Counter::kMembarriers));
    EXPECT_GE(seat.member.now() - start, (calls - 1) * kRanksOnHost * kGapOnHost);
    cells->passive().unlock_all();
  });
}

}  // namespace
}  // namespace threaded
