#include "test/sim/scenarios.h"

#include <algorithm>
#include <numeric>

#include "test/sim/cells.h"
#include "test/sim/holders.h"

namespace sim {
namespace {

using model::Random;
using sluice::Flavor;
using sluice::LockMode;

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
  Job job(draw_conditions(random, draw_rank_count(random, 2)));
  const int ranks = job.conditions.ranks();
  const int targets = std::min(ranks, 3);
  const std::array flavors{draw_flavor(random), draw_flavor(random)};
  std::vector<Guarded> guarded(2, Guarded(ranks, 2));
  return job.run(1, [&](Thread& thread) {
    std::array cells{guarded[0].make_cells(thread, flavors[0]),
                     guarded[1].make_cells(thread, flavors[1])};
    const auto window = [&](int lock) { return cells[lock % 2].used_by(thread); };
    for (int turns = random.between(1, 3); turns > 0; --turns) {
      std::vector<int> locks = draw_some(random, 2 * targets, 4);
      for (const int lock : locks) window(lock).lock(lock / 2, LockMode::kExclusive);
      random.shuffle(locks);
      for (const int lock : locks) {
        guarded[lock % 2].visit(thread, window(lock), lock / 2, LockMode::kExclusive);
      }
      for (const int lock : locks) guarded[lock % 2].unlock(thread, window(lock), lock / 2);
    }
    for (const int which : {0, 1}) guarded[which].finish(thread, cells[which]);
  });
}

uint64_t run_lock_all_and_writers(Random& random) {
  Job job(draw_conditions(random, draw_rank_count(random, 4)));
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

// Thread 0 of every rank but the first floods the first, whose gate stays shut until thread 1 of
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
