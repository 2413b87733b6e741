// Locks and flushes. A lock on memory that this rank maps is taken at once. A remote one rides on
// the first batch, and its unlock on the last. precedence.h has the rule by which locks are
// granted.
#pragma once

#include "ompi/rma/access.h"
#include "ompi/rma/hints.h"
#include "ompi/rma/lock_order.h"
#include "opal/engine/completion.h"

namespace sluice::rma {

class PassiveTarget {
 public:
  // The hints change under the guard of `access`.
  PassiveTarget(const std::shared_ptr<sluice::Window>& engine, Access& access,
                LockOrder& lock_order, const Hints& hints);
  PassiveTarget(const PassiveTarget&) = delete;
  ~PassiveTarget();

  // `unchecked` is MPI_MODE_NOCHECK.
  void lock(int rank, LockMode mode, bool unchecked);
  void unlock(int rank);
  void lock_all(bool unchecked);
  void unlock_all();
  bool in_lock_all() {
    const GuardIf guard = access_.guard();
    return epochs_.access() == Epochs::Access::kLockAll;
  }

  void flush(int rank) {
    sluice::flush(engine_, access_.locked(rank), rank);
    engine_.raise_errors();
  }
  void flush_all();
  void flush_local(int rank);
  void flush_local_all();
  void sync();

 private:
  void require_locks_allowed() const;
  void await_lock_all();
  void end_lock(Peer& peer);
  void acquire_directly(const Target& target, LockMode mode);
  void release_directly(Target& target, LockMode mode, bool unchecked);

  const std::shared_ptr<sluice::Window>& shared_engine_;
  sluice::Window& engine_;
  Access& access_;
  Peers& peers_;
  Epochs& epochs_;
  WindowMode& mode_;
  LockOrder& lock_order_;
  const Hints& hints_;
};

}  // namespace sluice::rma
