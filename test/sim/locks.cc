#include "test/sim/locks.h"

#include <numeric>

#include "test/sim/guarded.h"
#include "test/sim/plain_locks.h"

namespace sim {
namespace {

using model::Random;
using sluice::Flavor;

// Distinct numbers below `bound`, ascending.
std::vector<int> draw_some(Random& random, int bound, int most) {
  std::vector<int> numbers(bound);
  std::iota(numbers.begin(), numbers.end(), 0);
  random.shuffle(numbers);
  numbers.resize(random.between(1, std::min(bound, most)));
  std::ranges::sort(numbers);
  return numbers;
}

// Now and then enough for three levels of the lock tree.
int draw_lock_rank_count(Random& random, int least) {
  constexpr int kTwoLevels = 1 + sluice::rma::LockTree::kChildren;
  if (random.one_in(100)) return random.between(kTwoLevels * 8, kTwoLevels * 10);
  return random.one_in(6) ? random.between(kTwoLevels + 1, kTwoLevels * 2)
                          : draw_rank_count(random, least);
}

// One rank's part in run_plain_locks, in one window.
class Locker {
 public:
  Locker(Thread& thread, Cells::View window, PlainLocks& model, std::function<bool()> at_rest)
      : thread_(thread), window_(window), model_(model), at_rest_(std::move(at_rest)) {}

  // A remote lock returns before it is granted. Its rank may then wait for others, as long as the
  // model says that it cannot have the lock yet.
  void lock(PlainLocks::Lock wanted) {
    const int target = std::max(wanted.target, 0);
    std::array<int64_t, 1> cell{};
    model_.ask(rank_of(thread_), wanted);
    wanted.target == PlainLocks::kAll ? window_.lock_all() : window_.lock(target, wanted.mode);
    window_.get(target, 0, cell);
    if (thread_.random().one_in(3)) {
      model_.look_away(rank_of(thread_));
      thread_.await("others, before a flush",
                    [&] { return model_.free_for(wanted) || at_rest_(); });
      model_.ask(rank_of(thread_), wanted);
    }
    window_.flush(target);
    model_.grant(rank_of(thread_));
  }

  void unlock(PlainLocks::Lock held) {
    if (!thread_.random().one_in(3)) thread_.await("all locks that can be granted", at_rest_);
    model_.release(rank_of(thread_), held);
    held.target == PlainLocks::kAll ? window_.unlock_all() : window_.unlock(held.target);
  }

 private:
  Thread& thread_;
  Cells::View window_;
  PlainLocks& model_;
  std::function<bool()> at_rest_;
};

// The ranks from 1 on poll a flag, in epochs so long that they overlap. Rank 0 sets it.
struct Turns {
  static constexpr LockMode kAll = LockMode::kNone;
  // What else a poller holds.
  enum class Nesting : uint8_t {
    kNothing,
    kLockAroundEach,    // in a second window
    kLockAroundAll,     // likewise
    kLockAllAroundAll,  // likewise
    kNextRank,          // in the same window, from the middle of each epoch on
  };

  Nanos hold;
  LockMode polling;
  Nesting nesting;

  static void begin(Cells::View window, LockMode mode, int target) {
    mode == kAll ? window.lock_all() : window.lock(target, mode);
  }
  static void end(Cells::View window, LockMode mode, int target) {
    mode == kAll ? window.unlock_all() : window.unlock(target);
  }

  void set_flags(Thread& thread, Cells::View window) const {
    const LockMode mode = polling == LockMode::kExclusive ? kAll : LockMode::kExclusive;
    thread.poll_for(2 * hold);
    begin(window, mode, 0);
    for (int target = 0; target < (mode == kAll ? static_cast<int>(thread.size()) : 1); ++target)
      window.put(target, 0, kOne);
    end(window, mode, 0);
  }

  // A waiter's precedence outlasts a hold within 9 holds. Nested locks end one rank after another.
  void poll_flag(Thread& thread, Cells::View window, Cells::View other) const {
    const int rank = rank_of(thread);
    const int ranks = static_cast<int>(thread.size());
    const bool nested = nesting == Nesting::kNextRank;
    const int most_polls = nested ? 3 * ranks + 12 : 12;
    const int target = polling == LockMode::kExclusive ? rank : 0;
    if (nested && (rank % 2 == 0 || rank + 1 == ranks)) return;
    thread.poll_for(hold * (rank - 1) / (ranks - 1));
    if (nesting == Nesting::kLockAroundAll) other.lock(rank, LockMode::kExclusive);
    if (nesting == Nesting::kLockAllAroundAll) other.lock_all();
    std::array<int64_t, 1> flag{};
    for (int polls = 0; flag[0] == 0; ++polls) {
      require(polls < most_polls, "rank 0 has not had its turn after ", polls, " of rank ", rank);
      if (nesting == Nesting::kLockAroundEach) other.lock(rank, LockMode::kExclusive);
      begin(window, polling, target);
      window.get(target, 0, flag);
      window.flush(target);
      thread.poll_for(hold);
      if (nested) {
        window.lock(rank + 1, LockMode::kExclusive);
        window.unlock(rank + 1);
      }
      end(window, polling, target);
      if (nesting == Nesting::kLockAroundEach) other.unlock(rank);
    }
    if (nesting == Nesting::kLockAroundAll) other.unlock(rank);
    if (nesting == Nesting::kLockAllAroundAll) other.unlock_all();
  }
};

}  // namespace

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

uint64_t run_turns(Random& random) {
  using Nesting = Turns::Nesting;
  Turns turns{random.among({5, 30, 100}) * sluice::kMillisecond,
              random.among({LockMode::kShared, Turns::kAll, LockMode::kExclusive}),
              random.among({Nesting::kNothing, Nesting::kLockAroundEach, Nesting::kLockAroundAll,
                            Nesting::kLockAllAroundAll})};
  const bool nested = turns.polling == LockMode::kExclusive && random.one_in(2);
  if (nested) turns.nesting = Nesting::kNextRank;
  Job job(draw_conditions(random, nested ? random.between(5, 11) : random.between(3, 5)));
  const Flavor flavor = draw_flavor(random);
  return job.run(1, [&](Thread& thread) {
    Cells cells(thread, flavor, 1);
    Cells others(thread, flavor, 1);
    Cells::View window = cells.used_by(thread);
    Cells::View other = others.used_by(thread);
    thread.rank() == 0 ? turns.set_flags(thread, window) : turns.poll_flag(thread, window, other);
    other.close();
    window.close();
  });
}

// The ranks take locks in one order, so the model cannot deadlock. A holder mostly keeps its lock
// until the model can grant no other, as if it waited for a message from each rank that might get
// one. So if Sluice withholds a lock that the model would grant, the job hangs.
uint64_t run_plain_locks(Random& random) {
  constexpr int kWindows = 2;
  Job job(draw_conditions(random, draw_lock_rank_count(random, 3)));
  const int ranks = job.conditions.ranks();
  const std::array flavors{draw_flavor(random), draw_flavor(random)};
  std::vector<int> targets = draw_some(random, ranks, 4);
  random.shuffle(targets);
  std::array<PlainLocks, kWindows> models;
  const auto at_rest = [&] { return std::ranges::all_of(models, &PlainLocks::at_rest); };
  return job.run(1, [&](Thread& thread) {
    std::array cells{Cells(thread, flavors[0], 1), Cells(thread, flavors[1], 1)};
    const auto locker = [&](int which) {
      return Locker(thread, cells[which].used_by(thread), models[which], at_rest);
    };
    for (int turns = random.between(1, ranks > 20 ? 1 : 4); turns > 0; --turns) {
      std::vector<std::pair<int, PlainLocks::Lock>> locks;
      for (const int which : draw_some(random, kWindows, kWindows)) {
        if (random.one_in(3)) {
          locks.push_back({which, {PlainLocks::kAll, LockMode::kShared}});
          continue;
        }
        for (const int place : draw_some(random, static_cast<int>(targets.size()), 2)) {
          const LockMode mode = random.among({LockMode::kShared, LockMode::kExclusive});
          locks.push_back({which, {targets[place], mode}});
        }
      }
      for (const auto& [which, lock] : locks) locker(which).lock(lock);
      random.shuffle(locks);
      for (const auto& [which, lock] : locks) locker(which).unlock(lock);
    }
    for (Cells& each : cells) each.used_by(thread).close();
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
