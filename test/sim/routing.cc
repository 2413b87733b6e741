#include "test/sim/routing.h"

#include "test/sim/cells.h"

namespace sim {
namespace {

sluice::Flavor draw_static_flavor(model::Random& random) {
  return random.among({sluice::Flavor::kCreate, sluice::Flavor::kAllocate});
}

}  // namespace

// Each origin has a stripe of cells at every target, and swaps some of its first cells.
uint64_t run_changing_routes(model::Random& random) {
  constexpr int kStripe = 160;
  Job job(draw_crowded_conditions(random));
  const int ranks = job.conditions.ranks();
  const sluice::Flavor flavor = draw_static_flavor(random);
  const bool by_fence = random.one_in(3);
  const int rounds = random.between(1, 30);
  return job.run(1, [&](Thread& thread) {
    struct Swap {
      std::vector<int64_t> values, expected, fetched;
    };
    Cells cells(thread, flavor, size_t{2} * ranks * kStripe);
    Cells::View window = cells.used_by(thread);
    const int stripe = 2 * kStripe * static_cast<int>(thread.rank());
    const std::vector<int64_t> ones(kStripe, 1);
    std::vector last(ranks, std::vector<int64_t>(kStripe));
    std::deque<Swap> swaps;
    by_fence ? window.fence(true) : window.lock_all();
    for (int round = rounds; round > 0; --round) {
      const int target = random.below(ranks);
      const int width = random.one_in(4) ? random.between(1, kStripe) : 1;
      const std::span cut = std::span(last[target]).first(width);
      Swap& swap = swaps.emplace_back(Swap{std::vector<int64_t>(width, round),
                                           {cut.begin(), cut.end()},
                                           std::vector<int64_t>(width, -1)});
      std::ranges::fill(cut, round);
      window.swap(target, stripe, swap.values, swap.fetched);
      if (random.one_in(8)) window.put(target, stripe + kStripe, ones);
      if (by_fence ? round % 4 != 0 : !random.one_in(4)) continue;
      if (by_fence) {
        window.fence();
      } else if (random.one_in(3)) {
        window.flush_all();
      } else {
        random.one_in(2) ? window.flush(target) : window.flush_local(target);
      }
      require(swap.fetched == swap.expected, "a flush returned before its fetch had");
    }
    by_fence ? window.fence() : window.unlock_all();
    for (const Swap& swap : swaps) require(swap.fetched == swap.expected, "swaps were reordered");
    window.close();
  });
}

// A rank has attached the middle third of its cells.
uint64_t run_routed_refusals(model::Random& random) {
  constexpr int kThird = 40;
  Job job(draw_crowded_conditions(random));
  const int ranks = job.conditions.ranks();
  std::vector memory(ranks, std::vector<int64_t>(size_t{3} * kThird));
  std::vector expected = memory;
  return job.run(1, [&](Thread& thread) {
    const int rank = static_cast<int>(thread.rank());
    sluice::WindowPlan plan;
    plan.flavor = sluice::Flavor::kDynamic;
    const auto owned = thread.make_window(plan);
    owned->attach(&memory[rank][kThird], kThird * sizeof(int64_t));
    thread.barrier();
    Cells::View window(thread, *owned);
    const std::vector<int64_t> ones(kThird, 1);
    const auto add = [&](int target, int first, int width) {
      window.add(target, reinterpret_cast<int64_t>(&memory[target][first]),
                 std::span(ones).first(width));
    };
    const auto other = [&] { return (rank + random.between(1, ranks - 1)) % ranks; };
    window.lock_all();
    for (int turns = random.between(1, 4); turns > 0; --turns) {
      const int adds = random.between(1, 6);
      const int stray = random.below(2 * adds);
      std::string wanted;
      for (int i = 0; i < adds; ++i) {
        const int target = other();
        const int width = random.between(1, kThird);
        add(target, i == stray ? 2 * kThird - width + 1 : kThird, width);
        if (i == stray) wanted = sluice::text("rank ", target, " refused");
        for (int cell = 0; i != stray && cell < width; ++cell) ++expected[target][kThird + cell];
      }
      std::string error;
      try {
        window.flush_all();
      } catch (const sluice::Failure& failure) {
        error = failure.what();
      }
      require(error.starts_with(wanted) && error.empty() == wanted.empty(), "the flush said '",
              error, "', not '", wanted, "'");
    }
    window.unlock_all();
    window.close();
    require(memory[rank] == expected[rank], "a refusal changed the wrong cells");
  });
}

// The victim stops polling, and one rank is told that it has died.
uint64_t run_lost_partner(model::Random& random) {
  constexpr int64_t kUntouched = -7;
  Job job(draw_crowded_conditions(random));
  job.loses_a_rank = true;
  const int ranks = job.conditions.ranks();
  const int victim = random.below(ranks);
  const int witness = (victim + random.between(1, ranks - 1)) % ranks;
  const sluice::Flavor flavor = draw_static_flavor(random);
  sluice::ProcessName dead = 0;
  int failed = 0;
  return job.run(1, [&](Thread& thread) {
    Cells cells(thread, flavor, 8);
    Cells::View window = cells.used_by(thread);
    const int rank = static_cast<int>(thread.rank());
    if (rank == victim) dead = thread.member.engine.identity.name;
    window.lock_all();
    thread.barrier();
    if (rank == victim) {
      while (failed < ranks - 1) job.scheduler.sleep(50 * sluice::kMillisecond);
    } else if (rank == witness) {
      job.scheduler.after(random.below(300) * sluice::kMillisecond,
                          [&] { thread.member.engine.deaths.note(dead); });
    }
    std::deque<std::vector<int64_t>> results;
    if (rank != victim) {
      try {
        for (;; results.clear()) {
          thread.poll_for(random.below(40) * sluice::kMillisecond);
          for (int get = random.between(1, 6); get > 0; --get) {
            window.get(random.below(ranks), 0, results.emplace_back(8));
            window.swap(random.below(ranks), 0, kOne, results.emplace_back(1));
          }
          window.flush_all();
        }
      } catch (const sluice::Failure& failure) {
        require(failure.cause() == sluice::Cause::kPeer, failure.what());
      }
      for (auto& result : results) std::ranges::fill(result, kUntouched);
      window.close();
      ++failed;
    }
    thread.await("the other survivors", [&] { return failed == ranks - 1; });
    thread.poll_for(100 * sluice::kMillisecond);
    for (const auto& result : results) {
      require(std::ranges::count(result, kUntouched) == std::ssize(result),
              "a late reply was delivered");
    }
  });
}

// Ranks 0 and 3 have the same partner, 4, on a host with the ranks 5 and 6.
uint64_t run_absent_target(model::Random& random) {
  Conditions conditions = plain_conditions(7);
  conditions.seed = random.bits();
  for (int rank = 0; rank < 7; ++rank) conditions.processes[rank].host = rank / 4;
  Job job(std::move(conditions));
  bool through = false;
  return job.run(1, [&](Thread& thread) {
    Cells cells(thread, sluice::Flavor::kCreate, 1);
    Cells::View window = cells.used_by(thread);
    const sluice::Rank rank = thread.rank();
    window.lock_all();
    thread.barrier();
    if (rank == 3) thread.poll_for(sluice::kMillisecond);
    for (int i = 0; i < 2 && (rank == 0 || rank == 3); ++i) window.add(rank == 0 ? 5 : 6, 0, kOne);
    window.unlock_all();
    through |= rank == 3;
    while (rank == 5 && !through) job.scheduler.sleep(sluice::kMillisecond);
    window.close();
    require(cells.own[0] == (rank > 4 ? 2 : 0), "an accumulate was lost");
    require(thread.member.count(sluice::Counter::kBatchesForwarded) == (rank == 4 ? 2 : 0),
            "the accumulates did not share a partner");
  });
}

uint64_t run_filling(model::Random& random) {
  constexpr int kTargets = 8;
  constexpr int kAdds = 1000;
  constexpr Nanos kGap = 25 * sluice::kMicrosecond;  // so the adds take 2.5 times the bound
  Conditions conditions = plain_conditions(1 + kTargets);
  conditions.seed = random.bits();
  return Job(std::move(conditions)).run(1, [&](Thread& thread) {
    Cells cells(thread, sluice::Flavor::kCreate, 1);
    Cells::View window = cells.used_by(thread);
    const auto sent = [&] { return thread.member.count(sluice::Counter::kBatchesSent); };
    window.lock_all();
    if (thread.rank() == 0) {
      for (int i = 0; i < kAdds; ++i) {
        window.add(1 + i % kTargets, 0, kOne);
        thread.poll_for(kGap);
      }
      const uint64_t while_issuing = sent();
      require(while_issuing >= 2UL * kTargets && while_issuing <= 5UL * kTargets, while_issuing,
              " batches left");
      for (int i = 0; i < 20; ++i) thread.poll_for(kGap);
      require(sent() >= while_issuing + kTargets - 1,
              "the batches stayed after the origin had stopped");
    }
    window.unlock_all();
    window.close();
    require(cells.own[0] == (thread.rank() == 0 ? 0 : kAdds / kTargets), "an accumulate was lost");
  });
}

uint64_t run_overlapping_puts(model::Random& random) {
  constexpr int kRanks = 6;
  constexpr size_t kWidth = 4096;
  Conditions conditions = plain_conditions(kRanks);
  conditions.seed = random.bits();
  for (int rank = 0; rank < kRanks; ++rank) conditions.processes[rank].host = (rank + 1) / 2;
  const bool by_fence = random.one_in(2);
  Job job(std::move(conditions));
  return job.run(1, [&](Thread& thread) {
    Cells cells(thread, sluice::Flavor::kCreate, kWidth);
    Cells::View window = cells.used_by(thread);
    const std::vector<int64_t> ones(kWidth, 1);
    by_fence ? window.fence(true) : window.lock_all();
    const Nanos start = job.scheduler.now();
    for (int target = 1; thread.rank() == 0 && target < kRanks; ++target)
      window.put(target, 0, ones);
    require(job.scheduler.now() == start, "a put waited");
    by_fence ? window.fence() : window.unlock_all();
    window.close();
    require(thread.rank() == 0 ? thread.member.count(sluice::Counter::kRdmaOperations) == kRanks - 1
                               : std::ranges::equal(cells.own, ones),
            "the puts did not arrive by RDMA");
  });
}

}  // namespace sim
