// Passive-target epochs. A lock on memory that this rank maps is taken at once. A remote one rides
// on the first batch, and its unlock on the last.
#include "ompi/rma/window.h"
#include "opal/engine/wait.h"

namespace sluice::rma {
namespace {

void request_lock(Channel& channel, LockMode mode) {
  const Guard guard(channel.mutex);
  channel.gate(mode == LockMode::kExclusive ? wire::kLockExclusive : wire::kLockShared);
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
  wait_until(engine_, {Counter::kLockWaitNs, target.rank, "its lock"}, [&] {
    return attempt.advance(control.lock, mode, [&] { return engine_.process.host.now(); });
  });
  note_holder(target, mode);
}

void Window::release_directly(Target& target, LockMode mode, bool unchecked) {
  if (unchecked || target.channel) sluice::flush(engine_, target);
  if (unchecked) return;
  target.control->lock.release(mode);
  if (target.rank == engine_.rank()) engine_.channels.revisit();
  engine_.nudge();
}

void Window::lock(int rank, LockMode mode, bool unchecked) {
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
  }
  if (target.direct()) {
    await_fence(target);
    if (!unchecked) acquire_directly(target, mode);
  } else {
    if (!unchecked) request_lock(*target.channel, mode);
    if (!unchecked) lock_order_.defer(owned_engine_, *target.channel);
    prepare_target(engine_, target);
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
  // The epoch ends even if its target is lost.
  const auto end = [&] {
    const GuardIf guard = guard_state();
    target->access.lock.store(LockMode::kNone, std::memory_order_relaxed);
    epochs_.unlock();
  };
  try {
    if (target->direct()) {
      release_directly(*target, target->access.lock, target->access.unchecked);
    } else if (target->access.unchecked) {
      sluice::flush(engine_, *target);
    } else {
      lock_order_.forget(*target->channel);
      end_epoch(engine_, {&target->channel, 1}, wire::kUnlock | wire::kWantAck);
    }
  } catch (const Failure&) {
    end();
    throw;
  }
  end();
  engine_.raise_refusal();
}

// Only memory that the application itself can load and store is locked now; the rest on first use.
void Window::lock_all(bool unchecked) {
  if (!unchecked) lock_order_.settle();
  {
    const GuardIf guard = guard_state();
    require_locks_allowed();
    epochs_.lock_all();
    lock_all_unchecked_ = unchecked;
  }
  if (unchecked) return;
  if (engine_.roster.flavor != Flavor::kShared) {
    open(static_cast<int>(engine_.rank()));
    return;
  }
  for (Rank rank = 0; rank < size_; ++rank) open(static_cast<int>(rank));
}

// Several threads may get here for one target. Exactly one lock is kept.
void Window::open_under_lock_all(Target& target) {
  if (lock_all_unchecked_) return;
  if (target.direct()) acquire_directly(target, LockMode::kShared);
  const GuardIf guard = guard_state();
  if (target.access.lock != LockMode::kNone) {
    if (target.direct()) target.control->lock.release(LockMode::kShared);
    return;
  }
  touched_.push_back(&target);
  target.access.lock.store(LockMode::kShared, std::memory_order_relaxed);
  if (!target.direct()) request_lock(*target.channel, LockMode::kShared);
}

void Window::unlock_all() {
  std::vector<Target*> touched;
  {
    const GuardIf guard = guard_state();
    epochs_.unlock_all();
    touched.swap(touched_);
    for (Target* target : touched)
      target->access.lock.store(LockMode::kNone, std::memory_order_relaxed);
  }
  // Local locks go first: a writer that waits for one may hold a lock that a batch of ours needs.
  std::vector<Channel*> remote;
  for (Target* target : touched) {
    if (target->direct()) {
      release_directly(*target, LockMode::kShared, false);
    } else {
      remote.push_back(target->channel);
    }
  }
  if (lock_all_unchecked_) sluice::flush_all(engine_);
  end_epoch(engine_, remote, wire::kUnlock | wire::kWantAck);
  engine_.raise_refusal();
}

void Window::flush_local(int rank) {
  sluice::flush_local(engine_, locked(rank));
  engine_.raise_refusal();
}

void Window::flush_local_all() {
  require_passive();
  sluice::flush_local_all(engine_);
  engine_.raise_refusal();
}

// Allowed outside an epoch too, where programs that share memory commonly call it.
void Window::sync() {
  engine_.nudge();
  std::atomic_thread_fence(std::memory_order_seq_cst);
}

}  // namespace sluice::rma
