#include "ompi/rma/passive_target.h"

namespace sluice::rma {
namespace {

void request_lock(Channel& channel, LockMode mode) {
  const Guard guard(channel.mutex());
  channel.open_epoch(mode == LockMode::kExclusive ? kLockExclusive : kLockShared);
}

}  // namespace

PassiveTarget::PassiveTarget(const std::shared_ptr<sluice::Window>& engine, Access& access,
                             LockOrder& lock_order, const Hints& hints)
    : shared_engine_(engine),
      engine_(*engine),
      access_(access),
      peers_(access.peers()),
      epochs_(access.epochs()),
      lock_all_(peers_.lock_all()),
      lock_order_(lock_order),
      hints_(hints) {
  lock_order_.add(*this);
}

PassiveTarget::~PassiveTarget() {
  lock_order_.remove(*this);
  lock_order_.forget(lock_all_);
  if (!epochs_.passive()) return;
  for (const Channel* channel : engine_.channels.channels()) lock_order_.forget(*channel);
}

void PassiveTarget::require_locks_allowed() const {
  if (hints_.no_locks) fail(Cause::kSync, "the window has no_locks set");
}

void PassiveTarget::acquire_directly(const Target& target, LockMode mode) {
  LockWords& words = peers_.memory().locks(target.place);
  LockWord::Attempt attempt;
  wait_until(engine_, {Counter::kLockWaitNs, target.rank, "its lock"},
             [&] { return attempt.advance(words.lock, mode); });
  if (mode == LockMode::kExclusive) words.writer.store(engine_.rank(), std::memory_order_relaxed);
}

void PassiveTarget::release_directly(Target& target, LockMode mode, bool unchecked) {
  if (unchecked || target.channel) sluice::flush(engine_, target, target.rank);
  if (unchecked) return;
  peers_.memory().locks(target.place).lock.release(mode);
  if (target.rank == engine_.rank()) engine_.retry_stalled();
  engine_.maybe_poll();
}

// A shared lock that nobody waits for does not count, as programs keep those for whole runs. Only
// its owner knows who waits for a remote one.
bool PassiveTarget::holds_lock(const Target* wanted) {
  if (!epochs_.passive()) return false;
  const GuardIf guard = access_.guard();
  if (epochs_.access() == Epochs::Access::kLockAll) return holds_lock_all_ && lock_all_.recalled();
  return std::ranges::any_of(peers_.known(), [&](const Peer* peer) {
    if (peer->lock == LockMode::kNone || peer->unchecked) return false;
    const Target* target = engine_.find_target(peer->rank);
    return target != wanted && (!engine_.threads || peer->locker == std::this_thread::get_id()) &&
           (!target->direct() || peer->lock == LockMode::kExclusive ||
            peers_.memory().locks(target->place).lock.census().waiting() > 0);
  });
}

void PassiveTarget::enter_mode(LockMode mode, const Target* wanted) {
  if (lock_all_.try_enter(mode)) return;
  lock_all_.enter(mode, [&] { return lock_order_.holds_lock(wanted); });
  if (lock_all_.ahead()) lock_order_.note_ahead(shared_engine_, lock_all_);
}

void PassiveTarget::end_lock(Peer& peer) {
  const GuardIf guard = access_.guard();
  peer.lock.store(LockMode::kNone, std::memory_order_relaxed);
  epochs_.unlock();
}

void PassiveTarget::lock(int rank, LockMode mode, bool unchecked) {
  engine_.require_peers();
  Target& target = access_.target(rank);
  Peer& peer = peers_[rank];
  if (!unchecked) lock_order_.settle();
  {
    const GuardIf guard = access_.guard();
    require_locks_allowed();
    if (epochs_.access() == Epochs::Access::kLocks && peer.lock != LockMode::kNone) {
      fail(Cause::kSync, "rank ", rank, " is already locked");
    }
    epochs_.lock();
    peer.lock.store(mode, std::memory_order_relaxed);
    peer.unchecked = unchecked;
    peer.locker = std::this_thread::get_id();
  }
  try {
    if (mode == LockMode::kExclusive && !unchecked) enter_mode(mode, &target);
    if (target.direct()) {
      access_.await_fence(target);
      if (!unchecked) acquire_directly(target, mode);
    } else if (!unchecked) {
      request_lock(*target.channel, mode);
      lock_order_.defer(shared_engine_, *target.channel);
    }
  } catch (const Failure&) {
    end_lock(peer);
    throw;
  }
  target.open_in.store(epochs_.number(), std::memory_order_release);
}

void PassiveTarget::unlock(int rank) {
  access_.require_rank(rank);
  Target* target = access_.if_open(rank);
  {
    const GuardIf guard = access_.guard();
    if (!target || epochs_.access() != Epochs::Access::kLocks) {
      fail(Cause::kSync, "rank ", rank, " is not locked by MPI_Win_lock");
    }
    target->open_in.store(0, std::memory_order_relaxed);
  }
  Peer& peer = peers_[rank];
  const LockMode mode = peer.lock;
  const bool unchecked = peer.unchecked;
  try {
    if (target->direct()) {
      release_directly(*target, mode, unchecked);
    } else if (unchecked) {
      sluice::flush(engine_, *target, rank);
    } else {
      lock_order_.forget(*target->channel);
      close_epoch(engine_, {&target->channel, 1}, kUnlock | wire::kWantAck);
    }
  } catch (const Failure&) {
    end_lock(peer);  // even if its target is lost
    throw;
  }
  if (mode == LockMode::kExclusive && !unchecked) lock_all_.leave();
  end_lock(peer);
  engine_.raise_errors();
}

void PassiveTarget::lock_all(bool unchecked) {
  engine_.require_peers();
  if (!unchecked) lock_order_.settle();
  {
    const GuardIf guard = access_.guard();
    require_locks_allowed();
    epochs_.lock_all();
  }
  if (unchecked) return;
  try {
    enter_mode(LockMode::kShared, nullptr);
  } catch (const Failure&) {
    const GuardIf guard = access_.guard();
    epochs_.unlock_all();
    throw;
  }
  const GuardIf guard = access_.guard();
  holds_lock_all_ = true;
}

void PassiveTarget::unlock_all() {
  const bool held = [this] {
    const GuardIf guard = access_.guard();
    epochs_.unlock_all();
    return std::exchange(holds_lock_all_, false);
  }();
  sluice::flush_all(engine_);
  if (held) lock_all_.leave();
  engine_.raise_errors();
}

void PassiveTarget::flush_all() {
  access_.require_passive();
  sluice::flush_all(engine_);
  engine_.raise_errors();
}

void PassiveTarget::flush_local(int rank) {
  sluice::flush_local(engine_, access_.locked(rank), rank);
  engine_.raise_errors();
}

void PassiveTarget::flush_local_all() {
  access_.require_passive();
  sluice::flush_local_all(engine_);
  engine_.raise_errors();
}

// Allowed outside an epoch too, where programs that share memory commonly call it.
void PassiveTarget::sync() {
  engine_.maybe_poll();
  std::atomic_thread_fence(std::memory_order_seq_cst);
  engine_.require_peers();
}

}  // namespace sluice::rma
