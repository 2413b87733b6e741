#include "ompi/rma/passive_target.h"

#include "opal/engine/cached_reads.h"
#include "opal/engine/wait.h"

namespace sluice::rma {
namespace {

[[gnu::always_inline]] inline void set(std::atomic<LockStage>& stage, LockStage next) {
  stage.store(next, std::memory_order_relaxed);
}

void request_lock(Channel& channel, LockMode mode) {
  const Guard guard(channel.mutex());
  channel.batcher().open_epoch(mode == LockMode::kExclusive ? kLockExclusive : kLockShared);
}

}  // namespace

PassiveTarget::PassiveTarget(const std::shared_ptr<sluice::Window>& engine, Access& access,
                             LockOrder& lock_order, const Hints& hints)
    : shared_engine_(engine),
      engine_(*engine),
      access_(access),
      peers_(access.peers()),
      epochs_(access.epochs()),
      mode_(peers_.mode()),
      lock_order_(lock_order),
      hints_(hints) {}

PassiveTarget::~PassiveTarget() {
  if (!epochs_.passive()) return;
  for (const Channel* channel : engine_.channels().channels()) lock_order_.forget(*channel);
}

void PassiveTarget::require_locks_allowed() const {
  if (hints_.no_locks) fail(Cause::kSync, "the window has no_locks set");
}

void PassiveTarget::acquire_directly(const Target& target, LockMode mode) {
  const TargetLock::Site site = peers_.lock_site(target.rank, target.place);
  TargetLock request;
  try {
    wait_until(
        engine_,
        {Counter::kLockWaitNs, target.rank, "its lock"}, [&]() __attribute__((always_inline)) {
          return request.advance(site, mode, engine_.rank());
        });
  } catch (...) {
    request.abandon(site);
    throw;
  }
}

void PassiveTarget::release_directly(Target& target, LockMode mode, bool unchecked) {
  end_streams(engine_);
  if (unchecked || target.channel) sluice::flush(engine_, target, target.rank);
  if (unchecked) return;
  if (TargetLock::release(peers_.lock_site(target.rank, target.place), mode)) mode_.tell_others();
  if (target.rank == engine_.rank()) engine_.retry_stalled();
  engine_.maybe_poll();
}

void PassiveTarget::await_lock_all() {
  WindowMode::Entry entry;
  try {
    wait_until(engine_,
               {Counter::kLockWaitNs, mode_.keeper(), "the end of all ranks' exclusive locks"},
               [&] { return mode_.enter(entry, LockMode::kShared, 0); });
  } catch (...) {
    mode_.abandon(entry);
    throw;
  }
}

void PassiveTarget::end_lock(Peer& peer) {
  const GuardIf guard = access_.guard();
  set(peer.stage, LockStage::kNone);
  epochs_.unlock();
}

void PassiveTarget::lock(int rank, LockMode mode, bool unchecked) {
  engine_.require_peers();
  Target& target = access_.target(rank);
  Peer& peer = peers_[rank];
  if (!unchecked) lock_order_.settle(engine_);
  {
    const GuardIf guard = access_.guard();
    require_locks_allowed();
    if (peer.stage != LockStage::kNone) fail(Cause::kSync, "rank ", rank, " is already locked");
    epochs_.lock();
    peer.mode.store(mode, std::memory_order_relaxed);
    set(peer.stage, unchecked ? LockStage::kAsserted : LockStage::kAwaited);
  }
  try {
    if (target.direct()) access_.await_fence(target);
    if (!unchecked && target.direct()) {
      acquire_directly(target, mode);
      set(peer.stage, LockStage::kHeld);
    } else if (!unchecked) {
      request_lock(*target.channel, mode);
      lock_order_.defer(shared_engine_, *target.channel);
      set(peer.stage, LockStage::kRequested);
    }
  } catch (const Failure&) {
    end_lock(peer);
    throw;
  }
  target.open_in.store(epochs_.number(), std::memory_order_release);
  if (mode != LockMode::kShared || unchecked || !begin_cached_epoch(target))
    engine_.process().news.note();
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
  const LockMode mode = peer.mode;
  const bool unchecked = peer.stage == LockStage::kAsserted;
  bool from_cache = false;
  try {
    if (target->direct()) {
      release_directly(*target, mode, unchecked);
    } else if (unchecked) {
      sluice::flush(engine_, *target, rank);
    } else {
      lock_order_.forget(*target->channel);
      from_cache = close_cached_epoch(engine_, *target, kUnlock | wire::kWantAck);
      if (!from_cache) close_epoch(engine_, {&target->channel, 1}, kUnlock | wire::kWantAck);
    }
  } catch (const Failure&) {
    end_lock(peer);  // even if its target is lost
    throw;
  }
  if (!from_cache) engine_.process().news.note();
  end_lock(peer);
  engine_.raise_errors();
}

void PassiveTarget::lock_all(bool unchecked) {
  const NewsOnReturn news(engine_);
  engine_.require_peers();
  if (!unchecked) lock_order_.settle(engine_);
  std::atomic<LockStage>& stage = peers_.lock_all_stage();
  {
    const GuardIf guard = access_.guard();
    require_locks_allowed();
    epochs_.lock_all();
    set(stage, unchecked ? LockStage::kAsserted : LockStage::kAwaited);
  }
  if (unchecked) return;
  try {
    if (!mode_.try_enter(LockMode::kShared)) await_lock_all();
  } catch (const Failure&) {
    const GuardIf guard = access_.guard();
    epochs_.unlock_all();
    set(stage, LockStage::kNone);
    throw;
  }
  set(stage, LockStage::kHeld);
}

void PassiveTarget::unlock_all() {
  const NewsOnReturn news(engine_);
  const bool held = [this] {
    const GuardIf guard = access_.guard();
    epochs_.unlock_all();
    const bool taken = peers_.lock_all_stage() == LockStage::kHeld;
    set(peers_.lock_all_stage(), LockStage::kNone);
    return taken;
  }();
  sluice::flush_all(engine_);
  if (held && mode_.leave()) mode_.tell_others();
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
  const NewsOnReturn news(engine_);
  end_streams(engine_);
  engine_.maybe_poll();
  std::atomic_thread_fence(std::memory_order_seq_cst);
  engine_.require_peers();
}

}  // namespace sluice::rma
