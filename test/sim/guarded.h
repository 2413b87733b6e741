// Data that shows whether the locks around it have kept their holders apart.
#pragma once

#include "test/sim/cells.h"
#include "test/sim/holders.h"

namespace sim {

using sluice::rma::LockMode;

inline sluice::Flavor draw_flavor(model::Random& random) {
  return random.among({sluice::Flavor::kCreate, sluice::Flavor::kAllocate});
}

inline int rank_of(const Thread& thread) { return static_cast<int>(thread.rank()); }

inline void require_all(Cells::Values cells, int64_t expected) {
  for (const int64_t cell : cells)
    require(cell == expected, "a cell is ", cell, ", not ", expected);
}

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

  Cells make_cells(Thread& thread, sluice::Flavor flavor) const {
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

}  // namespace sim
