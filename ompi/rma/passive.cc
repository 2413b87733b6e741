// Passive-target epochs. A lock on memory that this rank maps is taken at once. A remote one rides
// on the first batch, and its unlock on the last.
#include "ompi/rma/window.h"

namespace sluice::rma {
namespace {

void request_lock(Channel& channel, LockMode mode) {
  const Guard guard(channel.mutex);
  channel.open_epoch(mode == LockMode::kExclusive ? wire::kLockExclusive : wire::kLockShared);
}

}  // namespace

void Window::refuse_outside_passive(int rank) const {
  require_rank(rank);
  fail(Cause::kSync, "no passive-target epoch is open");
}

void Window::require_locks_allowed() const {
  if (hints_.no_locks) fail(Cause::kSync, "the window has no_locks set");
}

void Window::acquire_directly(Target& target, LockMode mode) {
  Control& control = *target.control;
  LockWord::Attempt attempt;
  wait_until(engine_, {Counter::kLockWaitNs, target.rank, "its lock"},
             [&] { return attempt.advance(control.lock, mode); });
  note_holder(target, mode);
}

void Window::release_directly(Target& target, LockMode mode, bool unchecked) {
  if (unchecked || target.channel) sluice::flush(engine_, target);
  if (unchecked) return;
  target.control->lock.release(mode);
  if (target.rank == engine_.rank()) engine_.channels.revisit();
  engine_.maybe_poll();
}

// A shared lock that nobody waits for does not count, as programs keep those for whole runs. Only
// its owner knows who waits for a remote one.
bool Window::holds_lock(const Target* wanted) {
  if (!epochs_.passive()) return false;
  const GuardIf guard = guard_state();
  if (epochs_.access() == Epochs::Access::kLockAll) return holds_lock_all_ && lock_all_.recalled();
  return std::ranges::any_of(engine_.targets(), [&](const Target* target) {
    const Access& access = target->access;
    return target != wanted && access.lock != LockMode::kNone && !access.unchecked &&
           (!engine_.threads || access.locker == std::this_thread::get_id()) &&
           (!target->direct() || access.lock == LockMode::kExclusive ||
            target->control->lock.census().waiting() > 0);
  });
}

void Window::enter_mode(LockMode mode, const Target* wanted) {
  if (lock_all_.try_enter(mode)) return;
  lock_all_.enter(mode, [&] { return lock_order_.holds_lock(wanted); });
  if (lock_all_.ahead()) lock_order_.note_ahead(owned_engine_, lock_all_);
}

void Window::end_lock(Target& target) {
  const GuardIf guard = guard_state();
  target.access.lock.store(LockMode::kNone, std::memory_order_relaxed);
  epochs_.unlock();
}

void Window::lock(int rank, LockMode mode, bool unchecked) {
  engine_.require_peers();
  Target& target = target_to_open(rank);
  if (!unchecked) lock_order_.settle();
  {
    const GuardIf guard = guard_state();
    require_locks_allowed();
    if (epochs_.access() == Epochs::Access::kLocks && target.access.lock != LockMode::kNone) {
      fail(Cause::kSync, "rank ", rank, " is already locked");
    }
    epochs_.lock();
    target.access.lock.store(mode, std::memory_order_relaxed);
    target.access.unchecked = unchecked;
    target.access.locker = std::this_thread::get_id();
  }
  try {
    if (mode == LockMode::kExclusive && !unchecked) enter_mode(mode, &target);
    if (target.direct()) {
      await_fence(target);
      if (!unchecked) acquire_directly(target, mode);
    } else {
      if (!unchecked) request_lock(*target.channel, mode);
      prepare_target(engine_, target);
      if (!unchecked) lock_order_.defer(owned_engine_, *target.channel);
    }
  } catch (const Failure&) {
    end_lock(target);
    throw;
  }
  target.access.open_in.store(epochs_.number(), std::memory_order_release);
}

void Window::unlock(int rank) {
  require_rank(rank);
  Target* target = if_open(rank);
  {
    const GuardIf guard = guard_state();
    if (!target || epochs_.access() != Epochs::Access::kLocks) {
      fail(Cause::kSync, "rank ", rank, " is not locked by MPI_Win_lock");
    }
    target->access.open_in.store(0, std::memory_order_relaxed);
  }
  const LockMode mode = target->access.lock;
  const bool unchecked = target->access.unchecked;
  try {
    if (target->direct()) {
      release_directly(*target, mode, unchecked);
    } else if (unchecked) {
      sluice::flush(engine_, *target);
    } else {
      lock_order_.forget(*target->channel);
      close_epoch(engine_, {&target->channel, 1}, wire::kUnlock | wire::kWantAck);
    }
  } catch (const Failure&) {
    end_lock(*target);  // even if its target is lost
    throw;
  }
  if (mode == LockMode::kExclusive && !unchecked) lock_all_.leave();
  end_lock(*target);
  engine_.raise_errors();
}

void Window::lock_all(bool unchecked) {
  engine_.require_peers();
  if (!unchecked) lock_order_.settle();
  {
    const GuardIf guard = guard_state();
    require_locks_allowed();
    epochs_.lock_all();
  }
  if (unchecked) return;
  try {
    enter_mode(LockMode::kShared, nullptr);
  } catch (const Failure&) {
    const GuardIf guard = guard_state();
    epochs_.unlock_all();
    throw;
  }
  const GuardIf guard = guard_state();
  holds_lock_all_ = true;
}

void Window::unlock_all() {
  const bool held = [this] {
    const GuardIf guard = guard_state();
    epochs_.unlock_all();
    return std::exchange(holds_lock_all_, false);
  }();
  sluice::flush_all(engine_);
  if (held) lock_all_.leave();
  engine_.raise_errors();
}

void Window::flush_local(int rank) {
  sluice::flush_local(engine_, locked(rank));
  engine_.raise_errors();
}

void Window::flush_local_all() {
  require_passive();
  sluice::flush_local_all(engine_);
  engine_.raise_errors();
}

// Allowed outside an epoch too, where programs that share memory commonly call it.
void Window::sync() {
  engine_.maybe_poll();
  std::atomic_thread_fence(std::memory_order_seq_cst);
  engine_.require_peers();
}

}  // namespace sluice::rma
