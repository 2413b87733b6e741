// Making and freeing windows. The ranks first agree on whether Sluice or the MPI serves one.
#include <sched.h>

#include <cinttypes>
#include <condition_variable>
#include <cstdio>
#include <cstring>
#include <optional>
#include <random>
#include <thread>

#include "ompi/mpi/handle.h"
#include "ompi/mpi/progress.h"
#include "ompi/mpi/properties.h"
#include "ompi/mpi/requests.h"
#include "ompi/mpi/runtime.h"
#include "ompi/mpi/window.h"

namespace sluice::mpi {
namespace {

struct Wanted {
  const char* call;
  sluice_flavor flavor;
  void* base;
  MPI_Aint bytes;
  MPI_Aint unit;
  MPI_Info info;
  MPI_Comm comm;
};

bool asserts_device_memory(MPI_Info info) {
  std::array<char, MPI_MAX_INFO_VAL> kinds{};
  if (!find_hint(&info, "mpi_assert_memory_alloc_kinds", kinds.data(), kinds.size())) return false;
  return std::strstr(kinds.data(), "cuda") || std::strstr(kinds.data(), "rocm") ||
         std::strstr(kinds.data(), "level_zero");
}

// Null if this rank can serve the window.
const char* why_not(const Wanted& wanted, MPI_Win handle) {
  if (component_has_engine()) return "one of Sluice's components is in use too";
  if (handle == MPI_WIN_NULL) return "it gives no handle for a window of one rank";
  const bool device =
      asserts_device_memory(wanted.info) || !sluice_can_serve(wanted.base, wanted.bytes);
  return device ? "its memory is not the CPU's" : nullptr;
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

// A rank without the library is in the MPI's own collectives, and this one may then wait in any
// call. So a thread watches over the first window of the process, until it is stopped. It cannot
// tell such a rank from one that is still computing, so it never ends the job.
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

// Returns the job's number for reports if all ranks can serve the window. That is a random one of
// the lowest rank that any of them has shared a window with.
std::optional<uint32_t> agree(const Wanted& wanted, const char* obstacle) {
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

int make_served(Wanted wanted, uint32_t job, MPI_Win handle, void* base_out, MPI_Win* win) {
  constexpr std::array<int, 4> kFlavors{MPI_WIN_FLAVOR_CREATE, MPI_WIN_FLAVOR_ALLOCATE,
                                        MPI_WIN_FLAVOR_SHARED, MPI_WIN_FLAVOR_DYNAMIC};
  int rank = 0;
  int size = 0;
  PMPI_Comm_rank(wanted.comm, &rank);
  PMPI_Comm_size(wanted.comm, &size);
  const Host& host = host_in(wanted.comm);
  start_engine(wanted.comm, host);
  sluice_number_job(job);
  auto window = std::make_unique<Window>();
  window->place.reset(new std::byte[sluice_window_bytes()]);
  const sluice_group group{static_cast<uint32_t>(rank),
                           static_cast<uint32_t>(size),
                           host.first,
                           has_threads(),
                           &wanted.comm,
                           allreduce_or};
  const sluice_window_plan plan{wanted.flavor,
                                wanted.base,
                                static_cast<uint64_t>(wanted.bytes),
                                static_cast<uint64_t>(wanted.unit),
                                window->name.data(),
                                &wanted.info,
                                find_hint};
  join_mpi_progress();
  if (const int code = sluice_make_window(&group, &plan, window->place.get(), &window->base)) {
    leave_mpi_progress();
    pmpi.Win_free(&handle);
    *win = MPI_WIN_NULL;
    PMPI_Comm_call_errhandler(wanted.comm, code);
    return code;
  }
  if (base_out) std::memcpy(base_out, &window->base, sizeof window->base);
  window->handle = *win = handle;
  window->bytes = wanted.bytes;
  window->unit = static_cast<int>(wanted.unit);
  window->flavor = kFlavors[wanted.flavor];
  PMPI_Comm_group(wanted.comm, &window->group);
  windows.set(handle, window.release());
  return MPI_SUCCESS;
}

// The MPI refuses bad arguments in its own words.
template <class ByMpi>
int make(const Wanted& wanted, void* base_out, MPI_Win* win, ByMpi by_mpi) noexcept {
  int inter = 0;
  if (wanted.comm == MPI_COMM_NULL || wanted.bytes < 0 || wanted.unit <= 0 || !win) return by_mpi();
  if (const int code = PMPI_Comm_test_inter(wanted.comm, &inter)) return code;
  if (inter) return by_mpi();
  const std::jthread watcher = watch_first_window(wanted);
  MPI_Win handle = make_handle(wanted.comm);
  if (const auto job = agree(wanted, why_not(wanted, handle)))
    return make_served(wanted, *job, handle, base_out, win);
  if (handle != MPI_WIN_NULL) pmpi.Win_free(&handle);
  return by_mpi();
}

template <auto kPmpi, class Unit>
int create(void* base, MPI_Aint bytes, Unit unit, MPI_Info info, MPI_Comm comm, MPI_Win* win) {
  return make({"MPI_Win_create", SLUICE_CREATE, base, bytes, unit, info, comm}, nullptr, win,
              [=] { return pass_on<kPmpi>(base, bytes, unit, info, comm, win); });
}

template <auto kPmpi, sluice_flavor kFlavor, class Unit>
int allocate(MPI_Aint bytes, Unit unit, MPI_Info info, MPI_Comm comm, void* base, MPI_Win* win) {
  const char* call = kFlavor == SLUICE_SHARED ? "MPI_Win_allocate_shared" : "MPI_Win_allocate";
  return make({call, kFlavor, nullptr, bytes, unit, info, comm}, base, win,
              [=] { return pass_on<kPmpi>(bytes, unit, info, comm, base, win); });
}

int create_dynamic(MPI_Info info, MPI_Comm comm, MPI_Win* win) {
  return make({"MPI_Win_create_dynamic", SLUICE_DYNAMIC, nullptr, 0, 1, info, comm}, nullptr, win,
              [=] { return pass_on<&sluice_calls::Win_create_dynamic>(info, comm, win); });
}

// Freeing the handle runs the delete callbacks of its attributes, which may still look at it.
int free_window(MPI_Win* win) {
  Window* window = win ? windows.find(*win) : nullptr;
  if (!window) return pass_on<&sluice_calls::Win_free>(win);
  if (!window->closed) {
    if (const int code = sluice_close_window(window->engine())) return window->raise(code);
    window->closed = true;
    poll_for_requests();  // completes those that the application has freed
  }
  if (const int code = pmpi.Win_free(win)) return code;
  windows.remove(window->handle, window);
  sluice_end_window(window->engine());
  PMPI_Group_free(&window->group);
  delete window;
  leave_mpi_progress();
  return MPI_SUCCESS;
}

}  // namespace

void serve_creation(sluice_calls& calls) {
  calls.Win_create = create<&sluice_calls::Win_create>;
  calls.Win_allocate = allocate<&sluice_calls::Win_allocate, SLUICE_ALLOCATE>;
  calls.Win_allocate_shared = allocate<&sluice_calls::Win_allocate_shared, SLUICE_SHARED>;
  calls.Win_create_dynamic = create_dynamic;
#if SLUICE_MPI_RELEASE >= 40
  calls.Win_create_c = create<&sluice_calls::Win_create_c>;
  calls.Win_allocate_c = allocate<&sluice_calls::Win_allocate_c, SLUICE_ALLOCATE>;
  calls.Win_allocate_shared_c = allocate<&sluice_calls::Win_allocate_shared_c, SLUICE_SHARED>;
#endif
  calls.Win_free = free_window;
}

}  // namespace sluice::mpi
