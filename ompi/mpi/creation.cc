// Making and freeing windows.
#include <cstring>

#include "ompi/mpi/agreement.h"
#include "ompi/mpi/handle.h"
#include "ompi/mpi/progress.h"
#include "ompi/mpi/properties.h"
#include "ompi/mpi/requests.h"
#include "ompi/mpi/window.h"

namespace sluice::mpi {
namespace {

int make_served(Wanted wanted, const sluice_group& group, MPI_Win handle, void* base_out) {
  constexpr std::array<int, 4> kFlavors{MPI_WIN_FLAVOR_CREATE, MPI_WIN_FLAVOR_ALLOCATE,
                                        MPI_WIN_FLAVOR_SHARED, MPI_WIN_FLAVOR_DYNAMIC};
  auto window = std::make_unique<Window>();
  window->place.reset(new std::byte[sluice_window_bytes()]);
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
    return code;
  }
  if (base_out) std::memcpy(base_out, &window->base, sizeof window->base);
  window->handle = handle;
  window->bytes = wanted.bytes;
  window->unit = static_cast<int>(wanted.unit);
  window->flavor = kFlavors[wanted.flavor];
  PMPI_Comm_group(wanted.comm, &window->group);
  windows.set(handle, window.release());
  return MPI_SUCCESS;
}

// The MPI refuses bad arguments in its own words.
template <class ByMpi>
int make(Wanted wanted, void* base_out, MPI_Win* win, ByMpi by_mpi) noexcept {
  int inter = 0;
  if (wanted.comm == MPI_COMM_NULL || wanted.bytes < 0 || wanted.unit <= 0 || !win) return by_mpi();
  if (const int code = PMPI_Comm_test_inter(wanted.comm, &inter)) return code;
  if (inter) return by_mpi();
  const std::jthread watcher = watch_first_window(wanted);
  MPI_Win handle = make_handle(wanted.comm);
  auto [error, group] = agree_on_server(wanted, handle);
  if (group) error = make_served(wanted, *group, handle, base_out);
  if (handle != MPI_WIN_NULL && (!group || error != MPI_SUCCESS)) pmpi.Win_free(&handle);
  if (!group && error == MPI_SUCCESS) return by_mpi();
  *win = handle;
  if (error != MPI_SUCCESS) PMPI_Comm_call_errhandler(wanted.comm, error);
  return error;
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
