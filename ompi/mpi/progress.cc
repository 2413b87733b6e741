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

// MPICH's hook. The mpi.h of the build may be older than the library, so it is declared here.
using StartAsync = int (*)(int (*poll)(void* task), void* state, int stream);
constexpr int kAsyncPending = 0;
constexpr int kAsyncDone = 1;
constexpr int kNullStream = 0x3c000000;
bool polled_by_mpich = false;

StartAsync mpich_hook() {
  static const auto start = find_in_mpi<StartAsync>("MPIX_Async_start");
  return start;
}

auto open_mpi_hook() {
  static const auto add = find_in_mpi<int (*)(int (*)())>("opal_progress_register");
  return add;
}

void poll_if_joined() {
  if (joined.load(std::memory_order_relaxed) > 0) poll_under_mpi_locks();
}

// MPICH holds a lock of its own here, so this only tries ours.
int poll_for_mpich(void* /*task*/) {
  if (finalizing) return kAsyncDone;
  if (joined > 0) {
    poll_under_mpi_locks();
    return kAsyncPending;
  }
  const std::unique_lock lock(progress_mutex, std::try_to_lock);
  if (!lock || joined > 0) return kAsyncPending;
  polled_by_mpich = false;
  return kAsyncDone;
}

void add_hook() {
  if (open_mpi_hook()) {
    // It ignores a second registration, and forgets them all when it ends.
    open_mpi_hook()(poll_engine);
  } else if (!mpich_hook()) {
    static std::once_flag once;
    std::call_once(once, preload.poll_in_wait_loop, poll_if_joined);
  } else if (!finalizing && !std::exchange(polled_by_mpich, true)) {
    mpich_hook()(poll_for_mpich, nullptr, kNullStream);
  }
}

void end_unending() {
  PMPI_Grequest_complete(unending);
  PMPI_Request_free(&unending);
}

// MPI_Finalize deletes MPI_COMM_SELF's attributes, newest first. Windows that outlive this one's
// turn are served by the assist thread, unless a session keeps the MPI running.
void leave_at_finalize() {
  const auto leave = [](MPI_Comm, int, void*, void*) -> int {
    const std::lock_guard guard(progress_mutex);
    if (finalizing && joined.exchange(0) > 0) end_unending();
    return MPI_SUCCESS;
  };
  int key = MPI_KEYVAL_INVALID;
  PMPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, leave, &key, nullptr);
  PMPI_Comm_set_attr(MPI_COMM_SELF, key, nullptr);
  PMPI_Comm_free_keyval(&key);
}

}  // namespace

bool mpi_has_progress_hook() { return open_mpi_hook() || mpich_hook(); }

void join_mpi_progress() {
  const std::lock_guard guard(progress_mutex);
  if (joined++ > 0) return;
  unending = start_request();
  add_hook();
  static std::once_flag once;
  if (world_exists()) std::call_once(once, leave_at_finalize);
}

void leave_mpi_progress() {
  const std::lock_guard guard(progress_mutex);
  if (joined > 0 && --joined == 0) end_unending();
}

void end_hook() { finalizing = true; }

void forget_mpi_progress() {
  const std::lock_guard guard(progress_mutex);
  joined = 0;
  polled_by_mpich = false;
  finalizing = false;
}

void poll_mpi() {
  int done = 0;
  if (joined > 0) pmpi.Request_get_status(unending, &done, MPI_STATUS_IGNORE);
}

}  // namespace sluice::mpi
