#include "ompi/mpi/agreement.h"

#include <sched.h>

#include <cinttypes>
#include <condition_variable>
#include <cstdio>
#include <random>

#include "ompi/mpi/properties.h"
#include "ompi/mpi/runtime.h"
#include "ompi/mpi/window.h"
#include "opal/api/selection.h"

namespace sluice::mpi {
namespace {

bool expects_gpu_memory(Wanted wanted) {
  std::array<char, MPI_MAX_INFO_VAL> kinds{};
  find_hint(&wanted.info, "mpi_assert_memory_alloc_kinds", kinds.data(), kinds.size());
  return sluice_expects_gpu_memory(wanted.flavor, kinds.data());
}

// Null if this rank can serve the window.
const char* why_not(const Wanted& wanted, MPI_Win handle) {
  if (component_has_engine()) return "one of Sluice's components is in use too";
  if (handle == MPI_WIN_NULL) return "it gives no handle for a window of one rank";
  if (!sluice_can_serve(wanted.base, wanted.bytes)) return "its memory is not the CPU's";
  return expects_gpu_memory(wanted) ? "its memory may be a GPU's" : nullptr;
}

// A blocking call of the MPI's might keep the CPU from a rank that it waits for.
bool allreduce(void* values, size_t count, MPI_Datatype type, MPI_Op op, MPI_Comm comm) {
  MPI_Request request = MPI_REQUEST_NULL;
  int code =
      PMPI_Iallreduce(MPI_IN_PLACE, values, static_cast<int>(count), type, op, comm, &request);
  for (int done = 0; code == MPI_SUCCESS && !done;) {
    code = pmpi.Test(&request, &done, MPI_STATUS_IGNORE);
    if (!done && host_is_crowded()) sched_yield();
  }
  return code == MPI_SUCCESS;
}

// Returns the job's number for reports if all ranks can serve the window. That is a random one of
// the lowest rank that any of them has shared a window with.
std::optional<uint32_t> agree_on_obstacles(const Wanted& wanted, const char* obstacle) {
  static std::atomic<int64_t> job{int64_t{rank_in_job(wanted.comm)} << 32 | std::random_device{}()};
  int rank = 0;
  PMPI_Comm_rank(wanted.comm, &rank);
  std::array<int64_t, 2> lowest{obstacle ? rank : INT64_MAX, job};
  allreduce(lowest.data(), lowest.size(), MPI_INT64_T, MPI_MIN, wanted.comm);
  job = lowest[1];
  if (lowest[0] == INT64_MAX) return static_cast<uint32_t>(lowest[1]);
  // A program may make any number of such windows.
  static std::atomic<const char*> last_told{nullptr};
  if (lowest[0] == rank && last_told.exchange(obstacle) != obstacle) {
    std::fprintf(stderr, "sluice: rank %d: %s: the MPI serves this window, as %s\n",
                 rank_in_job(wanted.comm), wanted.call, obstacle);
  }
  return {};
}

bool allreduce_or(void* comm, void* bytes, size_t count) {
  return allreduce(bytes, count, MPI_BYTE, MPI_BOR, *static_cast<MPI_Comm*>(comm));
}

}  // namespace

std::jthread watch_first_window(const Wanted& wanted) {
  static std::atomic<bool> watched{false};
  const int64_t patience = watched.exchange(true) ? 0 : sluice_read_setting("stall_seconds");
  if (patience == 0) return {};
  return std::jthread(
      [=, rank = rank_in_job(wanted.comm), call = wanted.call](const std::stop_token& stop) {
        std::mutex mutex;
        std::unique_lock lock(mutex);
        std::condition_variable_any().wait_for(lock, stop, std::chrono::seconds(patience),
                                               [] { return false; });
        if (stop.stop_requested()) return;
        std::fprintf(stderr,
                     "sluice: rank %d: %s: has waited %" PRId64
                     " s for the other ranks to make the same call. If they have made it, one "
                     "lacks libsluice-mpi.so, which all of them must have\n",
                     rank, call, patience);
      });
}

Agreement agree_on_server(Wanted& wanted, MPI_Win handle) {
  const char* obstacle = why_not(wanted, handle);
  // Where all ranks run the engine since an earlier window, its selection takes the obstacles too.
  const bool selects = wanted.flavor != SLUICE_SHARED;
  if (!selects || !known_host_in(wanted.comm)) {
    const std::optional<uint32_t> job = agree_on_obstacles(wanted, obstacle);
    if (!job) return {};
    start_engine(wanted.comm, host_in(wanted.comm));
    sluice_number_job(*job);
  }
  int rank = 0;
  int size = 0;
  PMPI_Comm_rank(wanted.comm, &rank);
  PMPI_Comm_size(wanted.comm, &size);
  const sluice_group group{static_cast<uint32_t>(rank),
                           static_cast<uint32_t>(size),
                           host_in(wanted.comm).first,
                           has_threads(),
                           &wanted.comm,
                           allreduce_or};
  // The engine knows whether it can drive the network as well as the MPI does.
  const sluice_candidate window{wanted.call, obstacle, nullptr, nullptr};
  bool ours = true;
  const int error = selects ? sluice_select(&group, &window, &ours) : MPI_SUCCESS;
  if (error != MPI_SUCCESS || !ours) return {error, {}};
  return {MPI_SUCCESS, group};
}

}  // namespace sluice::mpi
