/* What MPI-4.0 and 4.1 add to windows. The large-count calls need an mpi.h that has them. */
#include <string.h>

#include "../mpi/support/observe.h"
#include "../mpi/support/scenario.h"

/* Whether a query for that rank gives memory, which must then be the owner's. */
static bool can_load(const struct window* window, int asked, int owner) {
  MPI_Aint bytes = -1;
  int unit = 0;
  int64_t* base = NULL;
  MPI_Win_shared_query(window->win, asked, &bytes, &unit, &base);
  if (bytes > 0) expect(*base, owner, "the word of rank %d", owner);
  return bytes > 0;
}

static void query_allocated(void) {
  MPI_Comm host;
  int on_host = 0;
  MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &host);
  MPI_Comm_size(host, &on_host);
  MPI_Comm_free(&host);
  struct window window = open_window(sizeof(int64_t));
  *(int64_t*)window.base = rank;
  int mapped = 0;
  MPI_Win_fence(0, window.win);
  for (int other = 0; other < ranks; other++) mapped += can_load(&window, other, other);
  expect(can_load(&window, MPI_PROC_NULL, 0), rank < mapped, "the lowest rank can be loaded");
  MPI_Win_fence(0, window.win);
  expect(mapped, flavor == ALLOCATE ? on_host : 1, "ranks that can be loaded");
  close_window(&window);
}

static void granularity(void) {
  MPI_Info info = info_with("mpi_accumulate_granularity", "16");
  struct window window = open_window_on(MPI_COMM_WORLD, 64, info);
  MPI_Info_free(&info);
  expect(strcmp(hint(window.win, "mpi_accumulate_granularity"), "16") == 0, true, "the hint");
  close_window(&window);
}

#if MPI_VERSION >= 4
static void large_counts(void) {
  int64_t *base = NULL, words[] = {1, 2}, seen[4] = {0};
  MPI_Win win;
  MPI_Request requests[4];
  MPI_Status statuses[4];
  MPI_Win_allocate_c(sizeof seen, sizeof *base, MPI_INFO_NULL, MPI_COMM_WORLD, &base, &win);
  expect(*hint(win, "sluice_version") != 0, true, "Sluice's mark");
  memset(base, 0, sizeof seen);
  MPI_Barrier(MPI_COMM_WORLD);
  MPI_Win_set_errhandler(win, MPI_ERRORS_RETURN);
  MPI_Win_lock_all(0, win);
  MPI_Put_c(words, 1, MPI_INT64_T, right, 0, 1, MPI_INT64_T, win);
  MPI_Rput_c(words + 1, 1, MPI_INT64_T, right, 1, 1, MPI_INT64_T, win, requests);
  MPI_Accumulate_c(words, 2, MPI_INT64_T, right, 2, 2, MPI_INT64_T, MPI_SUM, win);
  MPI_Raccumulate_c(words, 2, MPI_INT64_T, right, 2, 2, MPI_INT64_T, MPI_SUM, win, requests + 1);
  MPI_Win_flush(right, win);
  MPI_Get_c(seen, 1, MPI_INT64_T, right, 0, 1, MPI_INT64_T, win);
  MPI_Rget_c(seen + 1, 1, MPI_INT64_T, right, 1, 1, MPI_INT64_T, win, requests + 2);
  MPI_Get_accumulate_c(words, 1, MPI_INT64_T, seen + 2, 1, MPI_INT64_T, right, 2, 1, MPI_INT64_T,
                       MPI_SUM, win);
  MPI_Rget_accumulate_c(NULL, 0, MPI_DATATYPE_NULL, seen + 3, 1, MPI_INT64_T, right, 3, 1,
                        MPI_INT64_T, MPI_NO_OP, win, requests + 3);
  MPI_Waitall(4, requests, statuses);
  const MPI_Count wraps = ((MPI_Count)1 << 32) + 1;
  expect_class(MPI_Put_c(words, wraps, MPI_BYTE, right, 0, wraps, MPI_BYTE, win), MPI_ERR_RMA_RANGE,
               "a count above 2^32");
  MPI_Win_unlock_all(win);
  expect(memcmp(seen, (int64_t[]){1, 2, 2, 4}, sizeof seen) == 0, true, "what was read back");
  MPI_Win_free(&win);
}
#endif

int main(int argc, char** argv) {
  static const struct scenario scenarios[] = {
    {"query-allocated", query_allocated},
    {"granularity", granularity},
#if MPI_VERSION >= 4
    {"large-counts", large_counts},
#endif
    {NULL, NULL},
  };
  return run_scenarios(argc, argv, scenarios);
}
