#include "ompi/mpi/progress.h"

#include <atomic>
#include <mutex>
#include <utility>
#include "ompi/mpi/requests.h"
#include "ompi/mpi/runtime.h"
#include "ompi/mpi/window.h"

namespace sluice::mpi {
namespace {

std::mutex progress_mutex;
std::atomic<int> joined{0};
std::atomic<bool> finalizing{false};
// Never completes while there is a window. Asking for its status makes the MPI progress, and needs
// no communicator.
MPI_Request unending = MPI_REQUEST_NULL;

#if defined(MPICH_NUMVERSION) && MPICH_NUMVERSION >= 40300000 && !defined(MPI_ABI_VERSION)

bool polled_by_mpi = false;

decltype(&MPIX_Async_start) find_hook() {
  return reinterpret_cast<decltype(&MPIX_Async_start)>(find_in_mpi("MPIX_Async_start"));
}

// MPICH holds a lock of its own here, so this only tries ours.
int poll_for_mpich(MPIX_Async_thing /*thing*/) {
  if (finalizing) return MPIX_ASYNC_DONE;
  if (joined > 0) {
    poll_engine();
    return MPIX_ASYNC_NOPROGRESS;
  }
  const std::unique_lock lock(progress_mutex, std::try_to_lock);
  if (!lock || joined > 0) return MPIX_ASYNC_NOPROGRESS;
  polled_by_mpi = false;
  return MPIX_ASYNC_DONE;
}

void add_hook() {
  static const auto start = find_hook();
  if (start && !finalizing && !std::exchange(polled_by_mpi, true))
    start(poll_for_mpich, nullptr, MPIX_STREAM_NULL);
}

#else

using Register = int (*)(int (*)());

Register find_hook() { return reinterpret_cast<Register>(find_in_mpi("opal_progress_register")); }

// Open MPI ignores a second registration, and forgets them all when its last session ends.
void add_hook() {
  static const Register add = find_hook();
  if (add) add(poll_engine);
}

#endif

void end_unending() {
  PMPI_Grequest_complete(unending);
  PMPI_Request_free(&unending);
}

// MPI_Finalize deletes MPI_COMM_SELF's attributes, newest first. Windows that outlive this one's
// turn are served by the assist thread.
void leave_at_finalize() {
  const auto leave = [](MPI_Comm, int, void*, void*) -> int {
    const std::lock_guard guard(progress_mutex);
    if (joined.exchange(0) > 0) end_unending();
    return MPI_SUCCESS;
  };
  int key = MPI_KEYVAL_INVALID;
  PMPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, leave, &key, nullptr);
  PMPI_Comm_set_attr(MPI_COMM_SELF, key, nullptr);
  PMPI_Comm_free_keyval(&key);
}

}  // namespace

bool mpi_has_progress_hook() { return find_hook() != nullptr; }

void join_mpi_progress() {
  const std::lock_guard guard(progress_mutex);
  if (joined++ > 0) return;
  unending = start_request(nullptr);
  add_hook();
  static std::once_flag once;
  if (world_exists()) std::call_once(once, leave_at_finalize);
}

void leave_mpi_progress() {
  const std::lock_guard guard(progress_mutex);
  if (joined > 0 && --joined == 0) end_unending();
}

void end_hook() { finalizing = true; }

void poll_mpi() {
  int done = 0;
  if (joined > 0) pmpi.Request_get_status(unending, &done, MPI_STATUS_IGNORE);
}

}  // namespace sluice::mpi
