#include "ompi/rma/access.h"

namespace sluice::rma {

void Access::refuse_rank(int rank) const {
  fail(Cause::kRank, "rank ", rank, " is not in the window, which has ", size_, " ranks");
}

void Access::refuse_outside_passive(int rank) const {
  require_rank(rank);
  fail(Cause::kSync, "no passive-target epoch is open");
}

Target& Access::target(int rank) {
  if (Target* known = if_known(rank)) return *known;
  require_rank(rank);
  Target& made = engine_.targets()[rank];
  if (made.rank < first_targets_.size()) first_targets_[made.rank] = &made;
  return made;
}

Target& Access::open(int rank) {
  require_rank(rank);
  const auto [access, epoch] = [&] {
    const GuardIf held = guard();
    const Epochs::Access kind = epochs_.access();
    if (kind == Epochs::Access::kNone) fail(Cause::kSync, "no access epoch is open");
    if (kind == Epochs::Access::kLocks) fail(Cause::kSync, "rank ", rank, " is not locked");
    if (kind == Epochs::Access::kGroup && !peers_[rank].in_group) {
      fail(Cause::kSync, "rank ", rank, " is not in the group of MPI_Win_start");
    }
    if (kind == Epochs::Access::kFence) epochs_.note_fence_operation();
    return std::pair{kind, epochs_.number()};
  }();
  // Only fence and lock_all epochs need no grant of each target's, and so can go by host.
  const bool by_host = access != Epochs::Access::kGroup && engine_.group().routed(rank);
  Target& opening = by_host ? engine_.targets().routed_or_own(rank) : target(rank);
  await_fence(opening);
  if (access == Epochs::Access::kGroup) await_post(opening);
  opening.open_in.store(epoch, std::memory_order_release);
  return opening;
}

// A local peer that has entered the fence may still be applying batches from other hosts.
void Access::await_fence(const Target& target) {
  if (!target.direct() || !fence_unsettled_.load(std::memory_order_relaxed)) return;
  const uint32_t number = engine_.control().phase.load(std::memory_order_relaxed);
  const auto& count = engine_.group().all_local ? peers_.memory().fences_entered(target.place)
                                                : target.control->phase;
  wait_until(engine_, {Counter::kEpochWaitNs, target.rank, "its fence"},
             [&] { return at_least(count, number); });
}

void Access::await_post(const Target& target) {
  if (!target.direct()) return;
  const Handshake handshake = peers_.memory().handshake(target.place, engine_.mapped().own_place());
  wait_until(engine_, {Counter::kEpochWaitNs, target.rank, "its post"},
             [&] { return handshake.exposed(); });
}

}  // namespace sluice::rma
