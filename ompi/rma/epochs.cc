#include "ompi/rma/epochs.h"

#include "opal/base/failure.h"

namespace sluice::rma {

void Epochs::require_no_access() const {
  if (explicit_ == Access::kGroup) fail(Cause::kSync, "the epoch of MPI_Win_start is still open");
  if (explicit_ == Access::kLocks) fail(Cause::kSync, "the epoch of MPI_Win_lock is still open");
  if (explicit_ == Access::kLockAll) {
    fail(Cause::kSync, "the epoch of MPI_Win_lock_all is still open");
  }
  if (fence_used_) fail(Cause::kSync, "a fence epoch with operations is still open");
}

void Epochs::require_no_exposure() const {
  if (posted_) fail(Cause::kSync, "the epoch of MPI_Win_post is still open");
}

void Epochs::unlock_all() {
  if (explicit_ != Access::kLockAll) fail(Cause::kSync, "no epoch of MPI_Win_lock_all is open");
  set_access(Access::kNone);
}

void Epochs::complete() {
  if (explicit_ != Access::kGroup) fail(Cause::kSync, "no epoch of MPI_Win_start is open");
  set_access(Access::kNone);
}

void Epochs::post() {
  require_no_exposure();
  posted_ = true;
}

void Epochs::require_posted() const {
  if (!posted_) fail(Cause::kSync, "no epoch of MPI_Win_post is open");
}

bool Epochs::fence(bool opens_next) {
  if (explicit_ != Access::kNone) require_no_access();
  require_no_exposure();
  const bool used = fence_used_;
  fence_used_ = false;
  fenced_ = opens_next;
  set_access(Access::kNone);
  return used;
}

void Epochs::require_all_closed() const {
  require_no_access();
  require_no_exposure();
}

}  // namespace sluice::rma
