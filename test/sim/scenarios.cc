#include "test/sim/scenarios.h"

#include <algorithm>

#include "test/sim/guarded.h"

namespace sim {
namespace {

using model::Random;
using sluice::Flavor;

// Native atomics take a round trip for each cell.
int draw_width(Random& random, const Conditions& conditions, int most) {
  return random.size_up_to(conditions.processes[0].settings.acc_single_intrinsic ? 2 : most);
}

// A target has `width` cells that everybody adds to, then one that each thread swaps.
struct Flood {
  int width;
  int rounds;
  int victim;                  // negative: everybody
  std::vector<int64_t> added;  // by target

  void pour(Thread& thread, Cells::View window, int own_cell) {
    struct Swap {
      int64_t value;
      int64_t expected;
      int64_t fetched;
    };
    Random& random = thread.random();
    const std::vector<int64_t> ones(width, 1);
    std::vector<int64_t> last(added.size());
    std::deque<Swap> swaps;
    for (int round = 1; round <= rounds; ++round) {
      const int target = victim >= 0 ? victim : random.below(static_cast<int>(added.size()));
      window.add(target, 0, ones);
      ++added[target];
      Swap& swap = swaps.emplace_back(Swap{round, std::exchange(last[target], round), -1});
      window.swap(target, own_cell, {&swap.value, 1}, {&swap.fetched, 1});
      if (random.one_in(32)) {
        window.flush(target);
        require(swap.fetched == swap.expected, "a flush returned before a fetch had");
      }
    }
    window.flush_all();
    for (const Swap& swap : swaps) {
      require(swap.fetched == swap.expected, "swap ", swap.value, " was applied after swap ",
              swap.fetched, ", not after ", swap.expected);
    }
  }
};

}  // namespace

uint64_t run_flood(Random& random) {
  Conditions conditions = draw_conditions(random, draw_rank_count(random, 2));
  conditions.shuffled_ranks = false;  // the threads of a process are one rank
  const int ranks = conditions.ranks();
  const int threads = random.among({1, 1, 2, 3});
  const Flavor flavor = draw_flavor(random);
  Flood flood{draw_width(random, conditions, 128), random.size_up_to(256 / ranks / threads),
              random.one_in(2) ? random.below(ranks) : -1, std::vector<int64_t>(ranks)};
  std::vector<Cells*> windows(ranks);
  std::vector<int> finished(ranks);
  return Job(std::move(conditions)).run(threads, [&](Thread& thread) {
    const int rank = rank_of(thread);
    const auto pour = [&] {
      flood.pour(thread, windows[rank]->used_by(thread),
                 flood.width + rank * threads + thread.index);
      ++finished[rank];
    };
    if (thread.index > 0) {
      thread.await("the start of the epoch", [&] { return windows[rank] != nullptr; });
      return pour();
    }
    Cells cells(thread, flavor, flood.width + ranks * threads);
    Cells::View window = cells.used_by(thread);
    window.lock_all();
    windows[rank] = &cells;
    pour();
    thread.await("the other threads", [&] { return finished[rank] == threads; });
    window.unlock_all();
    window.close();
    require_all(cells.own.first(flood.width), flood.added[rank]);
  });
}

// The victim holds a lock for ever, and one rank is told that it has died. The others must fail,
// with many gets outstanding, and nothing may write the results after that.
uint64_t run_loss(Random& random) {
  constexpr int64_t kUntouched = -7;
  Job job(draw_conditions(random, draw_rank_count(random, 3)));
  job.loses_a_rank = true;
  const int ranks = job.conditions.ranks();
  const int victim = random.below(ranks);
  const int witness = (victim + random.between(1, ranks - 1)) % ranks;
  const Flavor flavor = draw_flavor(random);
  const int width = draw_width(random, job.conditions, 64);
  sluice::ProcessName dead = 0;
  int failed = 0;
  return job.run(1, [&](Thread& thread) {
    Cells cells(thread, flavor, width);
    Cells::View window = cells.used_by(thread);
    const int rank = rank_of(thread);
    if (rank == victim) {
      window.lock(victim, LockMode::kExclusive);
      dead = thread.member.engine.identity.name;
    }
    thread.barrier();
    // Ranks that map each other send no messages, and each hears from the launcher.
    if (rank != victim && (rank == witness || job.conditions.one_host())) {
      job.scheduler.after(random.below(300) * sluice::kMillisecond,
                          [&] { thread.member.engine.deaths.note(dead); });
    }
    std::deque<std::vector<int64_t>> results;
    if (rank != victim) {
      try {
        for (const bool blocks = random.one_in(3);; results.clear()) {
          const int target = blocks ? victim : (victim + random.between(1, ranks - 1)) % ranks;
          thread.poll_for(random.below(40) * sluice::kMillisecond);
          blocks&& random.one_in(2) ? window.lock_all() : window.lock(target, LockMode::kShared);
          for (int get = random.between(1, 4); get > 0; --get) {
            window.get(target, 0, results.emplace_back(width));
            window.swap(target, 0, kOne, results.emplace_back(1));
          }
          window.unlock(target);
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
    for (const auto& result : results) require_all(result, kUntouched);
  });
}

// Thread 0 of every rank but the first floods the first, which grants nothing until thread 1 of
// every rank has been through a whole epoch on another window.
uint64_t run_gated_window(Random& random) {
  Conditions conditions = draw_conditions(random, draw_rank_count(random, 2));
  conditions.shuffled_ranks = false;
  const int ranks = conditions.ranks();
  const bool by_fence = random.one_in(2);
  const Flavor flavor = draw_flavor(random);
  const std::vector<int64_t> ones(draw_width(random, conditions, 512), 1);
  const int rounds = random.between(1, 6);
  Guarded other(ranks, random.size_up_to(80));
  int flooding = 0;
  int through = 0;
  const auto use_other_window = [&](Thread& thread) {
    Cells cells = other.make_cells(thread, flavor);
    thread.await("the flood", [&] { return flooding == ranks - 1; });
    other.take_turn(thread, cells.used_by(thread), 0, LockMode::kExclusive);
    ++through;
    other.finish(thread, cells);
  };
  return Job(std::move(conditions)).run(2, [&](Thread& thread) {
    if (thread.index == 1) return use_other_window(thread);
    Cells cells(thread, flavor, ones.size());
    Cells::View window = cells.used_by(thread);
    const bool keeper = thread.rank() == 0;
    if (keeper && !by_fence) window.lock(0, LockMode::kExclusive);
    thread.barrier();
    if (keeper) {
      thread.await("the other window", [&] { return through == ranks; });
      require_all(cells.own, 0);
      if (by_fence) window.fence(true);
    } else {
      ++flooding;
      by_fence ? window.fence(true) : window.lock(0, LockMode::kShared);
      for (int round = 0; round < rounds; ++round) window.add(0, 0, ones);
    }
    by_fence ? window.fence() : window.unlock(0);
    window.close();
    if (keeper) require_all(cells.own, int64_t{rounds} * (ranks - 1));
  });
}

uint64_t run_overwriting(Random& random) {
  Job job(draw_conditions(random, 2));
  const Flavor flavor = draw_flavor(random);
  const size_t width = random.between(1, 200);
  return job.run(1, [&](Thread& thread) {
    Cells cells(thread, flavor, width);
    Cells::View window = cells.used_by(thread);
    std::vector<int64_t> seen(width);
    for (int round = 1; round <= 4; ++round) {
      std::ranges::fill(cells.own, round);
      window.fence();
      if (thread.rank() == 1) window.get(0, 0, seen);
      window.fence();
      if (thread.rank() == 1) require_all(seen, round);
    }
    window.close();
  });
}

uint64_t run_refusals(Random& random) {
  Job job(draw_conditions(random, 2));
  // Only the middle one of a rank's three cells is attached.
  std::array<std::array<int64_t, 3>, 2> memory{};
  std::array<int64_t, 2> added{};
  return job.run(1, [&](Thread& thread) {
    sluice::WindowPlan plan;
    plan.flavor = Flavor::kDynamic;
    const auto owned = thread.make_window(plan);
    owned->attach(&memory[thread.rank()][1], sizeof(int64_t));
    thread.barrier();
    Cells::View window(thread, *owned);
    const int peer = 1 - rank_of(thread);
    for (int turns = random.between(2, 6); turns > 0; --turns) {
      bool refused = false;
      window.lock(peer, LockMode::kShared);
      const int cell = random.among({0, 1, 1, 2});
      window.add(peer, reinterpret_cast<int64_t>(&memory[peer][cell]), kOne);
      const bool strayed = cell != 1;
      added[peer] += !strayed;
      try {
        window.unlock(peer);
      } catch (const sluice::Failure& failure) {
        refused = failure.cause() == sluice::Cause::kRange;
      }
      require(refused == strayed, strayed ? "a stray access passed" : "a good access failed");
    }
    window.close();
    const std::array<int64_t, 3> expected{0, added[thread.rank()], 0};
    require(memory[thread.rank()] == expected, "a refusal changed the wrong cells");
  });
}

}  // namespace sim
