// Locks, flushes, fences and post/start/complete/wait.
#include <algorithm>
#include <numeric>
#include <vector>

#include "ompi/mpi/window.h"

namespace sluice::mpi {
namespace {

int refuse_assertion(const Window& window, const char* call) {
  return window.refuse(call, MPI_ERR_ASSERT, "an assertion is none that this call takes");
}

template <auto kPmpi, int (*kServe)(sluice_window*)>
int on_window(MPI_Win win) {
  const Window* window = windows.find(win);
  return window ? window->raise(kServe(window->engine())) : pass_on<kPmpi>(win);
}

template <auto kPmpi, int (*kServe)(sluice_window*, int)>
int on_rank(int rank, MPI_Win win) {
  const Window* window = windows.find(win);
  if (!window) return pass_on<kPmpi>(rank, win);
  return rank == MPI_PROC_NULL ? MPI_SUCCESS : window->raise(kServe(window->engine(), rank));
}

int lock(int type, int rank, int assertions, MPI_Win win) {
  const Window* window = windows.find(win);
  if (!window) return pass_on<&sluice_calls::Win_lock>(type, rank, assertions, win);
  if (type != MPI_LOCK_EXCLUSIVE && type != MPI_LOCK_SHARED) {
    return window->refuse("MPI_Win_lock", MPI_ERR_LOCKTYPE,
                          "the lock is neither shared nor exclusive");
  }
  if (assertions & ~MPI_MODE_NOCHECK) return refuse_assertion(*window, "MPI_Win_lock");
  if (rank == MPI_PROC_NULL) return MPI_SUCCESS;
  return window->raise(
      sluice_lock(window->engine(), rank, type == MPI_LOCK_EXCLUSIVE, assertions != 0));
}

int lock_all(int assertions, MPI_Win win) {
  const Window* window = windows.find(win);
  if (!window) return pass_on<&sluice_calls::Win_lock_all>(assertions, win);
  if (assertions & ~MPI_MODE_NOCHECK) return refuse_assertion(*window, "MPI_Win_lock_all");
  return window->raise(sluice_lock_all(window->engine(), assertions != 0));
}

int fence(int assertions, MPI_Win win) {
  constexpr int kAllowed =
      MPI_MODE_NOSTORE | MPI_MODE_NOPUT | MPI_MODE_NOPRECEDE | MPI_MODE_NOSUCCEED;
  const Window* window = windows.find(win);
  if (!window) return pass_on<&sluice_calls::Win_fence>(assertions, win);
  if (assertions & ~kAllowed) return refuse_assertion(*window, "MPI_Win_fence");
  return window->raise(sluice_fence(window->engine(), assertions & MPI_MODE_NOPRECEDE,
                                    assertions & MPI_MODE_NOSUCCEED));
}

// Posts and starts send nothing, so their assertions have nothing to save.
int begin_with(const Window& window, const char* call, MPI_Group group,
               int (*begin)(sluice_window*, const sluice_members*)) {
  if (group == MPI_GROUP_NULL) return window.refuse(call, MPI_ERR_GROUP, "the group is null");
  int size = 0;
  PMPI_Group_size(group, &size);
  std::vector<int> members(size);
  std::vector<int> ranks(size);
  std::iota(members.begin(), members.end(), 0);
  if (size > 0) PMPI_Group_translate_ranks(group, size, members.data(), window.group, ranks.data());
  if (std::ranges::count(ranks, MPI_UNDEFINED) > 0) {
    return window.refuse(call, MPI_ERR_GROUP,
                         "the group holds a process which is not in the window");
  }
  const sluice_members translated{ranks.size(), nullptr, nullptr, ranks.data()};
  return window.raise(begin(window.engine(), &translated));
}

int start(MPI_Group group, int assertions, MPI_Win win) {
  const Window* window = windows.find(win);
  if (!window) return pass_on<&sluice_calls::Win_start>(group, assertions, win);
  if (assertions & ~MPI_MODE_NOCHECK) return refuse_assertion(*window, "MPI_Win_start");
  return begin_with(*window, "MPI_Win_start", group, sluice_start_access);
}

int post(MPI_Group group, int assertions, MPI_Win win) {
  const Window* window = windows.find(win);
  if (!window) return pass_on<&sluice_calls::Win_post>(group, assertions, win);
  if (assertions & ~(MPI_MODE_NOCHECK | MPI_MODE_NOSTORE | MPI_MODE_NOPUT))
    return refuse_assertion(*window, "MPI_Win_post");
  return begin_with(*window, "MPI_Win_post", group, sluice_post);
}

int test_exposure(MPI_Win win, int* done) {
  const Window* window = windows.find(win);
  return window && done ? window->raise(sluice_test(window->engine(), done))
                        : pass_on<&sluice_calls::Win_test>(win, done);
}

}  // namespace

void serve_synchronization(sluice_calls& calls) {
  calls.Win_lock = lock;
  calls.Win_unlock = on_rank<&sluice_calls::Win_unlock, sluice_unlock>;
  calls.Win_lock_all = lock_all;
  calls.Win_unlock_all = on_window<&sluice_calls::Win_unlock_all, sluice_unlock_all>;
  calls.Win_flush = on_rank<&sluice_calls::Win_flush, sluice_flush>;
  calls.Win_flush_all = on_window<&sluice_calls::Win_flush_all, sluice_flush_all>;
  calls.Win_flush_local = on_rank<&sluice_calls::Win_flush_local, sluice_flush_local>;
  calls.Win_flush_local_all = on_window<&sluice_calls::Win_flush_local_all, sluice_flush_local_all>;
  calls.Win_sync = on_window<&sluice_calls::Win_sync, sluice_sync>;
  calls.Win_fence = fence;
  calls.Win_start = start;
  calls.Win_complete = on_window<&sluice_calls::Win_complete, sluice_complete>;
  calls.Win_post = post;
  calls.Win_wait = on_window<&sluice_calls::Win_wait, sluice_wait>;
  calls.Win_test = test_exposure;
}

}  // namespace sluice::mpi
