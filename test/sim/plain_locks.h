// The plain model of one window's locks: a reader-writer lock for each target, which is granted
// whenever no conflicting one is held.
//
// lock_all is granted here when it can have all targets. One that took them in rank order would
// also hold the first few while it waits, which can only keep more ranks waiting. So a state in
// which this model can grant nothing is one in which that model can be stuck as well.
#pragma once

#include <algorithm>
#include <map>
#include <vector>

#include "ompi/rma/lock_word.h"
#include "test/sim/verdict.h"

namespace sim {

class PlainLocks {
 public:
  static constexpr int kAll = -1;  // the target of lock_all

  struct Lock {
    int target;
    sluice::rma::LockMode mode;

    bool operator==(const Lock&) const = default;
  };

  void ask(int rank, Lock lock) { waiting_[rank] = lock; }
  // The rank does not wait for its lock now, so nobody can count on its grant.
  void look_away(int rank) { waiting_.erase(rank); }
  // Sluice has granted what the rank waits for.
  void grant(int rank) {
    const Lock lock = waiting_.extract(rank).mapped();
    require(free_for(lock), "rank ", rank, " got a lock on ", lock.target, " that conflicts");
    held_.emplace_back(rank, lock);
  }
  void release(int rank, Lock lock) { std::erase(held_, std::pair{rank, lock}); }

  bool free_for(Lock wanted) const {
    return std::ranges::none_of(held_,
                                [=](const auto& one) { return conflict(one.second, wanted); });
  }
  // Whether no waiter can be granted its lock.
  bool at_rest() const {
    return std::ranges::none_of(waiting_, [&](const auto& one) { return free_for(one.second); });
  }

 private:
  static bool conflict(Lock a, Lock b) {
    constexpr auto kShared = sluice::rma::LockMode::kShared;
    const bool overlap = a.target == b.target || a.target == kAll || b.target == kAll;
    return overlap && (a.mode != kShared || b.mode != kShared);
  }

  std::map<int, Lock> waiting_;  // by rank
  std::vector<std::pair<int, Lock>> held_;
};

}  // namespace sim
