// Makes a random legal program from a seed: a window, then phases of each kind of synchronization.
#pragma once

#include <algorithm>
#include <cstdint>
#include <utility>
#include <vector>

#include "traffic.h"

namespace model {

struct Options {
  int ranks = 2;
  int size = 1;           // zones have up to 64 * size cells, floods up to 24 * size calls
  bool one_host = false;  // allows shared windows
};

class Generator {
 public:
  Generator(std::uint64_t seed, Options options)
      : options_(options),
        random_(seed),
        program_{seed, Flavor::kCreate, std::vector<RankProgram>(options.ranks)},
        model_(program_),
        traffic_(random_, program_, model_, 24 * options.size) {}

  Program generate() && {
    program_.flavor = static_cast<Flavor>(random_.below(options_.one_host ? 4 : 3));
    for (RankProgram& rank : program_.ranks) lay_out_memory(rank);
    for (int phases = random_.between(1, 3); phases > 0; phases--) {
      hot_target_ = random_.one_in(3) ? random_.below(options_.ranks) : -1;
      switch (random_.below(5)) {
        case 0: fence_phase(); break;
        case 1: pscw_phase(); break;
        case 2: lock_all_phase(); break;
        default: lock_phase();
      }
    }
    return std::move(program_);
  }

 private:
  // Zones lie apart, so that a stray write shows.
  void lay_out_memory(RankProgram& rank) {
    if (program_.flavor != Flavor::kDynamic)
      rank.displacement_unit = random_.among({1, 1, 1, 2, 4, 8});
    if (random_.one_in(12)) return;
    constexpr int kGuard = 16;
    rank.bytes = kGuard;
    for (int zones = random_.between(1, 3); zones > 0; zones--) {
      Zone zone;
      zone.element = static_cast<Element>(random_.below(kTraits.size()));
      zone.offset = rank.bytes;
      const int most = 64 * options_.size;
      const int cells = random_.one_in(3) ? random_.between(1, most) : random_.size_up_to(most);
      zone.initial = zone.final = random_values(random_, traits(zone.element), Op::kReplace, cells);
      rank.bytes += (zone.bytes() + kGuard - 1) / kGuard * kGuard + kGuard;
      rank.zones.push_back(std::move(zone));
    }
  }

  template <class Action>
  void on_every_rank(Action action) {
    for (int rank = 0; rank < options_.ranks; rank++) action(rank);
  }

  void call(int rank, SyncCall call, int target = 0, Assertions assertions = {}) {
    model_.append(rank, Synchronization{call, target, assertions});
  }

  void barrier() {
    on_every_rank([&](int rank) { call(rank, SyncCall::kBarrier); });
  }

  int random_target() {
    return hot_target_ >= 0 && !random_.one_in(4) ? hot_target_ : random_.below(options_.ranks);
  }

  // Distinct, in ascending order.
  std::vector<int> random_targets(int most) {
    std::vector<int> targets(random_.between(1, most));
    for (int& target : targets) target = random_target();
    std::sort(targets.begin(), targets.end());
    targets.erase(std::unique(targets.begin(), targets.end()), targets.end());
    return targets;
  }

  std::size_t next_step(int rank) const { return program_.ranks[rank].steps.size(); }

  Assertions& assertions_at(int rank, std::size_t step) {
    return std::get<Synchronization>(program_.ranks[rank].steps[step]).assertions;
  }

  // Whether to assert that the rank has not stored to its window since it last synchronized.
  bool asserts_no_store(int rank) {
    const std::vector<Step>& steps = program_.ranks[rank].steps;
    for (auto step = steps.rbegin(); step != steps.rend(); ++step) {
      const auto* operation = std::get_if<Operation>(&*step);
      if (operation && operation->call == Call::kStore) return false;
      const auto* sync = std::get_if<Synchronization>(&*step);
      if (sync && sync->call != SyncCall::kBarrier) return random_.one_in(2);
    }
    return false;
  }

  // No barrier separates active epochs from the owner's accesses around them: that is their job.
  void fence_phase() {
    std::vector<std::size_t> opening(options_.ranks);
    const auto fence = [&](bool no_precede, bool no_succeed) {
      on_every_rank([&](int rank) {
        opening[rank] = next_step(rank);
        call(rank, SyncCall::kFence, 0,
             {.no_store = asserts_no_store(rank),
              .no_precede = no_precede,
              .no_succeed = no_succeed});
      });
    };
    on_every_rank([&](int rank) { traffic_.touch_own_zones(rank); });
    bool idle = true;
    for (int epochs = random_.between(1, 3); epochs > 0; epochs--) {
      fence(idle && random_.one_in(2), false);
      idle = random_.one_in(6);
      traffic_.begin_round(false);
      on_every_rank([&](int rank) {
        traffic_.touch_own_slices(rank);
        for (int acts = idle ? 0 : random_.below(6); acts > 0; acts--)
          traffic_.act(rank, random_target(), Access::kActive);
      });
      on_every_rank([&](int rank) {
        assertions_at(rank, opening[rank]).no_put = !traffic_.updated(rank) && random_.one_in(2);
      });
    }
    fence(idle && random_.one_in(2), !random_.one_in(4));
    on_every_rank([&](int rank) { traffic_.touch_own_zones(rank); });
  }

  void pscw_phase() {
    for (int rounds = random_.between(1, 3); rounds > 0; rounds--) {
      std::vector<std::vector<int>> targets(options_.ranks), origins(options_.ranks);
      on_every_rank([&](int rank) {
        if (!random_.one_in(4)) targets[rank] = random_targets(4);
        for (const int target : targets[rank]) origins[target].push_back(rank);
      });
      pscw_round(targets, origins);
    }
  }

  void pscw_round(std::vector<std::vector<int>>& targets, std::vector<std::vector<int>>& origins) {
    const bool no_check = random_.one_in(4);
    std::vector<std::size_t> post(options_.ranks);
    std::vector<bool> exposes(options_.ranks);
    traffic_.begin_round(false);
    on_every_rank([&](int rank) {
      exposes[rank] = !origins[rank].empty() || random_.one_in(2);
      if (!exposes[rank]) return;
      random_.shuffle(origins[rank]);
      post[rank] = next_step(rank);
      const Assertions assertions{.no_check = no_check, .no_store = asserts_no_store(rank)};
      model_.append(rank, Synchronization{SyncCall::kPost, 0, assertions, origins[rank]});
    });
    if (no_check) barrier();
    on_every_rank([&](int rank) {
      std::vector<int>& group = targets[rank];
      if (group.empty() && random_.one_in(2)) return;
      random_.shuffle(group);
      model_.append(rank, Synchronization{SyncCall::kStart, 0, {.no_check = no_check}, group});
      for (int acts = group.empty() ? 0 : random_.below(6); acts > 0; acts--)
        traffic_.act(rank, random_.from(group), Access::kActive);
      call(rank, SyncCall::kComplete);
    });
    on_every_rank([&](int rank) {
      if (exposes[rank]) {
        assertions_at(rank, post[rank]).no_put = !traffic_.updated(rank) && random_.one_in(2);
        call(rank, random_.among({SyncCall::kWait, SyncCall::kTestUntilDone}));
      }
      traffic_.touch_own_zones(rank);
    });
  }

  void act_under_lock(int rank, int target, Access access) {
    traffic_.act(rank, target, access);
    if (!random_.one_in(4)) return;
    const SyncCall extra =
        random_.among({SyncCall::kFlush, SyncCall::kFlushAll, SyncCall::kFlushLocal,
                       SyncCall::kFlushLocalAll, SyncCall::kWaitRequests, SyncCall::kTestRequests});
    call(rank, extra, target);
    if (extra == SyncCall::kFlush || extra == SyncCall::kFlushAll) traffic_.completed(rank, target);
  }

  // One long epoch, in which flushes and barriers hand the data from rank to rank.
  void lock_all_phase() {
    barrier();
    on_every_rank(
        [&](int rank) { call(rank, SyncCall::kLockAll, 0, {.no_check = random_.one_in(2)}); });
    for (int rounds = random_.between(1, 3); rounds > 0; rounds--) {
      traffic_.begin_round(false);
      on_every_rank([&](int rank) {
        traffic_.touch_own_slices(rank);
        std::vector<int> targets = random_targets(4);
        for (int acts = random_.below(6); acts > 0; acts--)
          act_under_lock(rank, random_.from(targets), Access::kShared);
        if (random_.one_in(2))
          call(rank, SyncCall::kFlushAll);
        else
          for (const int target : targets) call(rank, SyncCall::kFlush, target);
        for (const SyncCall step : {SyncCall::kSync, SyncCall::kBarrier, SyncCall::kSync})
          call(rank, step);
      });
    }
    on_every_rank([&](int rank) {
      traffic_.touch_own_zones(rank);
      call(rank, SyncCall::kWaitRequests);
      call(rank, SyncCall::kUnlockAll);
    });
    barrier();
  }

  // Short epochs that compete. Several locks are taken in ascending order: otherwise the program
  // itself could deadlock.
  void lock_phase() {
    const bool with_lock_all = random_.one_in(2);
    const bool with_exclusive = !random_.one_in(4);
    barrier();
    traffic_.begin_round(with_exclusive);
    on_every_rank([&](int rank) {
      for (int epochs = random_.below(5); epochs > 0; epochs--) {
        if (with_lock_all && random_.one_in(3))
          lock_all_epoch(rank);
        else
          lock_epoch(rank, random_targets(3), with_exclusive);
      }
      call(rank, random_.among({SyncCall::kWaitRequests, SyncCall::kTestRequests}));
    });
    barrier();
    on_every_rank([&](int rank) {
      call(rank, SyncCall::kLockExclusive, rank);
      traffic_.touch_own_zones(rank);
      call(rank, SyncCall::kUnlock, rank);
    });
  }

  void lock_all_epoch(int rank) {
    std::vector<int> targets = random_targets(4);
    call(rank, SyncCall::kLockAll);
    for (int acts = random_.below(5); acts > 0; acts--)
      act_under_lock(rank, random_.from(targets), Access::kShared);
    call(rank, SyncCall::kUnlockAll);
    for (const int target : targets) traffic_.completed(rank, target);
  }

  void lock_epoch(int rank, const std::vector<int>& targets, bool with_exclusive) {
    std::vector<std::pair<int, Access>> held;
    for (const int target : targets) {
      const bool exclusive = with_exclusive && random_.one_in(2);
      call(rank, exclusive ? SyncCall::kLockExclusive : SyncCall::kLockShared, target,
           {.no_check = !with_exclusive && random_.one_in(2)});
      held.emplace_back(target, exclusive ? Access::kExclusive : Access::kShared);
    }
    for (int acts = random_.below(5); acts > 0; acts--) {
      const auto [target, access] = random_.from(held);
      act_under_lock(rank, target, access);
    }
    random_.shuffle(held);
    for (const auto& [target, access] : held) {
      call(rank, SyncCall::kUnlock, target);
      traffic_.completed(rank, target);
    }
  }

  Options options_;
  Random random_;
  Program program_;
  Sequential model_;
  Traffic traffic_;
  int hot_target_ = -1;  // most operations of the phase go there
};

inline Program generate(std::uint64_t seed, Options options) {
  return Generator(seed, options).generate();
}

}  // namespace model
