#include "test/sim/scenarios.h"

#include <algorithm>
#include <numeric>

#include "test/sim/cells.h"
#include "test/sim/holders.h"

namespace sim {
namespace {

using model::Random;
using sluice::Flavor;
using sluice::rma::LockMode;

Flavor draw_flavor(Random& random) { return random.among({Flavor::kCreate, Flavor::kAllocate}); }

int rank_of(const Thread& thread) { return static_cast<int>(thread.rank()); }

// Distinct numbers below `bound`, ascending.
std::vector<int> draw_some(Random& random, int bound, int most) {
  std::vector<int> numbers(bound);
  std::iota(numbers.begin(), numbers.end(), 0);
  random.shuffle(numbers);
  numbers.resize(random.between(1, std::min(bound, most)));
  std::ranges::sort(numbers);
  return numbers;
}

void require_all(Cells::Values cells, int64_t expected) {
  for (const int64_t cell : cells)
    require(cell == expected, "a cell is ", cell, ", not ", expected);
}

// Native atomics take a round trip for each cell.
int draw_width(Random& random, const Conditions& conditions, int most) {
  return random.size_up_to(conditions.processes[0].settings.acc_single_intrinsic ? 2 : most);
}

// Now and then enough for three levels of the lock tree.
int draw_lock_rank_count(Random& random, int least) {
  constexpr int kTwoLevels = 1 + sluice::rma::LockTree::kChildren;
  if (random.one_in(100)) return random.between(kTwoLevels * 8, kTwoLevels * 10);
  return random.one_in(6) ? random.between(kTwoLevels + 1, kTwoLevels * 2)
                          : draw_rank_count(random, least);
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

// All cells of a target are equal outside a writer's epoch, and count the writers.
class Guarded {
 public:
  Guarded(int ranks, int width) : width_(width), holders_(ranks), writes_(ranks) {}

  // The caller has asked for the lock, and releases it next.
  void visit(Thread& thread, Cells::View window, int target, LockMode mode) {
    std::vector<int64_t> seen(width_);
    window.get(target, 0, seen);
    window.flush(target);
    holders_.granted(rank_of(thread), target, mode);
    require_all(seen, writes_[target]);
    if (mode == LockMode::kShared) return;
    const Cells::Values values = written_.emplace_back(width_, ++writes_[target]);
    const int cut = thread.random().below(width_);
    window.put(target, 0, values.first(cut));
    if (thread.random().one_in(2)) window.flush(target);
    window.put(target, cut, values.subspan(cut));
  }

  void unlock(Thread& thread, Cells::View window, int target) {
    holders_.released(rank_of(thread), target);
    window.unlock(target);
  }

  void take_turn(Thread& thread, Cells::View window, int target, LockMode mode) {
    window.lock(target, mode);
    visit(thread, window, target, mode);
    unlock(thread, window, target);
  }

  // Without a flush the lock, the get and the unlock may all be one message.
  void glance(Cells::View window, int target) const {
    std::vector<int64_t> seen(width_);
    window.lock(target, LockMode::kShared);
    window.get(target, 0, seen);
    window.unlock(target);
    require_all(seen, seen[0]);
  }

  void read_under_lock_all(Thread& thread, Cells::View window, const std::vector<int>& targets) {
    window.lock_all();
    for (const int target : targets) visit(thread, window, target, LockMode::kShared);
    holders_.released_all(rank_of(thread));
    window.unlock_all();
  }

  Cells make_cells(Thread& thread, Flavor flavor) const {
    return {thread, flavor, static_cast<size_t>(width_)};
  }

  void finish(Thread& thread, Cells& cells) const {
    cells.used_by(thread).close();
    require_all(cells.own, writes_[thread.rank()]);
  }

 private:
  int width_;
  Holders holders_;
  std::vector<int64_t> writes_;
  std::vector<std::vector<int64_t>> written_;  // outlives the puts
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

uint64_t run_readers_and_writers(Random& random) {
  Job job(draw_conditions(random, draw_rank_count(random, 3)));
  const int targets = random.between(1, 2);
  const Flavor flavor = draw_flavor(random);
  Guarded guarded(job.conditions.ranks(), random.size_up_to(80));
  return job.run(1, [&](Thread& thread) {
    Cells cells = guarded.make_cells(thread, flavor);
    const Cells::View window = cells.used_by(thread);
    for (int turns = random.between(1, 6); turns > 0; --turns) {
      const int target = random.below(targets);
      if (random.one_in(4)) guarded.glance(window, target);
      guarded.take_turn(thread, window, target,
                        random.among({LockMode::kShared, LockMode::kExclusive}));
    }
    guarded.finish(thread, cells);
  });
}

uint64_t run_lock_order(Random& random) {
  Job job(draw_conditions(random, draw_lock_rank_count(random, 2)));
  const int ranks = job.conditions.ranks();
  const std::array flavors{draw_flavor(random), draw_flavor(random)};
  const bool with_lock_all = random.one_in(2);
  std::vector<Guarded> guarded(2, Guarded(ranks, 2));
  // Each lock is a window and a target. All ranks take them in this order.
  std::vector<std::pair<int, int>> order;
  for (const int target : draw_some(random, ranks, 3)) {
    for (const int which : {0, 1}) order.emplace_back(which, target);
  }
  random.shuffle(order);
  return job.run(1, [&](Thread& thread) {
    std::array cells{guarded[0].make_cells(thread, flavors[0]),
                     guarded[1].make_cells(thread, flavors[1])};
    const auto window = [&](int which) { return cells[which].used_by(thread); };
    for (int turns = random.between(1, 3); turns > 0; --turns) {
      std::vector<int> locks = draw_some(random, static_cast<int>(order.size()), 4);
      if (with_lock_all && random.one_in(3)) {
        for (int& lock : locks) lock = order[lock].second;
        random.shuffle(locks);
        const int which = random.below(2);
        guarded[which].read_under_lock_all(thread, window(which), locks);
        continue;
      }
      std::vector<LockMode> modes(order.size());
      for (const int lock : locks) {
        modes[lock] = random.one_in(4) ? LockMode::kShared : LockMode::kExclusive;
        window(order[lock].first).lock(order[lock].second, modes[lock]);
      }
      random.shuffle(locks);
      for (const int lock : locks) {
        const auto [which, target] = order[lock];
        guarded[which].visit(thread, window(which), target, modes[lock]);
      }
      for (const int lock : locks) {
        guarded[order[lock].first].unlock(thread, window(order[lock].first), order[lock].second);
      }
    }
    for (const int which : {0, 1}) guarded[which].finish(thread, cells[which]);
  });
}

uint64_t run_lock_all_and_writers(Random& random) {
  Job job(draw_conditions(random, draw_lock_rank_count(random, 4)));
  const int targets = random.between(2, 3);
  const Flavor flavor = draw_flavor(random);
  Guarded guarded(job.conditions.ranks(), 2);
  return job.run(1, [&](Thread& thread) {
    Cells cells = guarded.make_cells(thread, flavor);
    const Cells::View window = cells.used_by(thread);
    for (int turns = random.between(2, 4); turns > 0; --turns) {
      std::vector<int> order = draw_some(random, targets, targets);
      random.shuffle(order);
      if (random.one_in(2)) {
        guarded.read_under_lock_all(thread, window, order);
      } else {
        guarded.take_turn(thread, window, order[0], LockMode::kExclusive);
      }
    }
    guarded.finish(thread, cells);
  });
}

// The ranks from 1 on poll a flag, in epochs so long that they overlap. Rank 0 sets it.
uint64_t run_turns(Random& random) {
  constexpr int kMostPolls = 12;
  Job job(draw_conditions(random, random.between(3, 5)));
  const int ranks = job.conditions.ranks();
  const Flavor flavor = draw_flavor(random);
  const Nanos hold = random.among({5, 30, 100}) * sluice::kMillisecond;
  constexpr LockMode kAll = LockMode::kNone;
  const LockMode polling = random.among({LockMode::kShared, kAll, LockMode::kExclusive});
  const LockMode setting = polling == LockMode::kExclusive ? kAll : LockMode::kExclusive;
  // In a second window, a poller may hold a lock around each epoch, or lock_all around them all.
  const int nesting = polling == LockMode::kShared ? 0 : random.below(3);
  return job.run(1, [&](Thread& thread) {
    Cells cells(thread, flavor, 1);
    Cells others(thread, flavor, 1);
    Cells::View window = cells.used_by(thread);
    Cells::View other = others.used_by(thread);
    if (nesting == 2) other.lock_all();
    const auto in_epoch = [&](LockMode mode, int target, auto body) {
      mode == kAll ? window.lock_all() : window.lock(target, mode);
      body();
      mode == kAll ? window.unlock_all() : window.unlock(target);
    };
    const int rank = rank_of(thread);
    thread.poll_for(rank == 0 ? 2 * hold : hold * (rank - 1) / (ranks - 1));
    if (rank == 0) {
      in_epoch(setting, 0, [&] {
        for (int target = 0; target < (setting == kAll ? ranks : 1); ++target)
          window.put(target, 0, kOne);
      });
    }
    const int target = polling == LockMode::kExclusive ? rank : 0;
    std::array<int64_t, 1> flag{rank == 0};
    for (int polls = 0; flag[0] == 0; ++polls) {
      require(polls < kMostPolls, "rank 0 has not had its turn after ", polls, " of rank ", rank);
      if (nesting == 1) other.lock(rank, LockMode::kExclusive);
      in_epoch(polling, target, [&] {
        window.get(target, 0, flag);
        window.flush(target);
        thread.poll_for(hold);
      });
      if (nesting == 1) other.unlock(rank);
    }
    if (nesting == 2) other.unlock_all();
    other.close();
    window.close();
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

uint64_t run_staged_deadlock(Random& random) {
  return Job(draw_conditions(random, 2)).run(1, [](Thread& thread) {
    Cells cells(thread, Flavor::kCreate, 1);
    Cells::View window = cells.used_by(thread);
    window.lock(rank_of(thread), LockMode::kExclusive);
    thread.barrier();
    window.lock(1 - rank_of(thread), LockMode::kExclusive);
    window.flush(1 - rank_of(thread));
  });
}

}  // namespace sim
