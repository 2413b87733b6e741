/* Sluice's windows and requests beside those of the MPI. */
#include <sys/mman.h>

#include "../mpi/support/observe.h"
#include "../mpi/support/scenario.h"

enum { WAYS = 5 };

/* Completes one of the requests, or all, in one of MPI's ways. */
static void complete_some(int way, MPI_Request* requests) {
  int count = 0, index = 0, indices[3];
  MPI_Status statuses[3];
  if (way == 0) MPI_Waitall(3, requests, statuses);
  if (way == 1) MPI_Waitany(3, requests, &index, statuses);
  if (way == 2) MPI_Waitsome(3, requests, &count, indices, statuses);
  if (way == 3) MPI_Testsome(3, requests, &count, indices, statuses);
  for (int i = 0; way == 4 && i < 3; i++) {
    MPI_Request_get_status(requests[i], &count, statuses);
    if (count) MPI_Wait(requests + i, statuses);
  }
}

static void mixed_requests(void) {
  struct window window = open_window(sizeof(int64_t));
  MPI_Win_lock_all(0, window.win);
  for (int way = 0; way < WAYS; way++) {
    const int64_t one = 1;
    int64_t before = -1;
    int heard = -1;
    MPI_Request requests[3];
    MPI_Irecv(&heard, 1, MPI_INT, left, way, MPI_COMM_WORLD, requests);
    MPI_Rget_accumulate(&one, 1, MPI_INT64_T, &before, 1, MPI_INT64_T, right,
                        word_at(&window, right, 0), 1, MPI_INT64_T, MPI_SUM, window.win,
                        requests + 1);
    MPI_Isend(&rank, 1, MPI_INT, right, way, MPI_COMM_WORLD, requests + 2);
    for (int i = 0; i < 3; i++) {
      while (requests[i] != MPI_REQUEST_NULL) complete_some(way, requests);
    }
    expect(before, way, "what was fetched");
    expect(heard, left, "what was received");
  }
  MPI_Request freed;
  int64_t seen = -1;
  MPI_Rget(&seen, 1, MPI_INT64_T, right, word_at(&window, right, 0), 1, MPI_INT64_T, window.win,
           &freed);
  MPI_Request_free(&freed);
  MPI_Win_unlock_all(window.win);
  expect(seen, WAYS, "what a freed request got");
  close_window(&window);
}

static void null_process(void) {
  struct window window = open_window(sizeof(int64_t));
  int64_t word = 5;
  MPI_Request request;
  MPI_Win_lock(MPI_LOCK_SHARED, MPI_PROC_NULL, 0, window.win);
  MPI_Put(&word, 1, MPI_INT64_T, MPI_PROC_NULL, 0, 1, MPI_INT64_T, window.win);
  MPI_Fetch_and_op(&word, &word, MPI_INT64_T, MPI_PROC_NULL, 0, MPI_SUM, window.win);
  MPI_Rget(&word, 1, MPI_INT64_T, MPI_PROC_NULL, 0, 1, MPI_INT64_T, window.win, &request);
  expect(request != MPI_REQUEST_NULL, true, "there is a request");
  MPI_Wait(&request, MPI_STATUS_IGNORE); /* NOLINT(clang-analyzer-optin.mpi.MPI-Checker) */
  MPI_Win_unlock(MPI_PROC_NULL, window.win);
  expect(word, 5, "the buffer");
  close_window(&window);
}

/* The last rank's memory stands in for a GPU's. The PMPI_ call passes the tests' demand for Sluice.
 */
static void unreadable_memory(void) {
  enum { BYTES = 4096 };
  char* pages = mmap(NULL, 2L * BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (rank == ranks - 1) mprotect(pages + BYTES, BYTES, PROT_NONE);
  MPI_Win win;
  PMPI_Win_create(pages, 2L * BYTES, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &win);
  expect(*hint(win, "sluice_version"), 0, "Sluice's mark");
  struct window served = open_window(sizeof(int64_t));
  MPI_Win later; /* the ranks agree in another way once Sluice has served them */
  PMPI_Win_create(pages, 2L * BYTES, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &later);
  expect(*hint(later, "sluice_version"), 0, "Sluice's mark on a later window");
  MPI_Win_free(&later);
  const char letter = (char)('a' + rank);
  MPI_Win_fence(0, win);
  MPI_Win_fence(0, served.win);
  MPI_Put(&letter, 1, MPI_CHAR, right, 0, 1, MPI_CHAR, win);
  increment_word(&served, right, 0);
  MPI_Win_fence(0, served.win);
  MPI_Win_fence(0, win);
  expect(pages[0], 'a' + left, "the MPI's window");
  expect(own_word(&served, 0), 1, "Sluice's window");
  MPI_Win_free(&win);
  close_window(&served);
}

static void file_beside_window(void) {
  struct window window = open_window(sizeof(int64_t));
  MPI_File file;
  int written = rank, read = -1;
  expect(MPI_File_open(MPI_COMM_WORLD, "file",
                       MPI_MODE_CREATE | MPI_MODE_RDWR | MPI_MODE_DELETE_ON_CLOSE, MPI_INFO_NULL,
                       &file),
         MPI_SUCCESS, "opening");
  MPI_File_write_ordered(file, &written, 1, MPI_INT, MPI_STATUS_IGNORE);
  MPI_File_sync(file);
  MPI_Barrier(MPI_COMM_WORLD);
  MPI_File_read_at_all(file, left * (MPI_Offset)sizeof read, &read, 1, MPI_INT, MPI_STATUS_IGNORE);
  MPI_File_close(&file);
  expect(read, left, "the file");
  close_window(&window);
}

/* The type map that Sluice reads back must be the one that MPI packs by. */
static void expect_as_packed(MPI_Datatype type, const char* name) {
  enum { CELLS = 7 * 9 * 5 };
  int source[CELLS], packed[CELLS], bytes = 0;
  for (int i = 0; i < CELLS; i++) source[i] = i;
  MPI_Type_commit(&type);
  MPI_Pack(source, 1, type, packed, sizeof packed, &bytes, MPI_COMM_WORLD);
  struct window window = open_window(sizeof source);
  MPI_Win_fence(0, window.win);
  MPI_Accumulate(source, 1, type, right, word_at(&window, right, 0), bytes / (int)sizeof(int),
                 MPI_INT, MPI_SUM, window.win);
  MPI_Win_fence(0, window.win);
  for (int i = 0; i < bytes / (int)sizeof(int); i++)
    expect(((int*)window.base)[i], packed[i], "cell %d of %s", i, name);
  close_window(&window);
  MPI_Type_free(&type);
}

static void arrays(void) {
  const int sizes[] = {7, 9, 5}, parts[] = {3, 4, 2}, starts[] = {4, 1, 2}, grid[] = {2, 3, 1};
  const int ways[] = {MPI_DISTRIBUTE_BLOCK, MPI_DISTRIBUTE_CYCLIC, MPI_DISTRIBUTE_NONE};
  MPI_Datatype type;
  for (int turn = 0; turn < 12; turn++) {
    const int order = turn % 2 ? MPI_ORDER_C : MPI_ORDER_FORTRAN;
    const int blocks[] = {MPI_DISTRIBUTE_DFLT_DARG, turn % 4 < 2 ? 2 : MPI_DISTRIBUTE_DFLT_DARG,
                          MPI_DISTRIBUTE_DFLT_DARG};
    MPI_Type_create_darray(6, turn / 2, 3, sizes, ways, blocks, grid, order, MPI_INT, &type);
    expect_as_packed(type, "a darray");
    MPI_Type_create_subarray(3, sizes, parts, starts, order, MPI_INT, &type);
    expect_as_packed(type, "a subarray");
  }
#if MPI_VERSION >= 4
  const MPI_Count large_sizes[] = {7, 9, 5}, large_parts[] = {3, 4, 2}, large_starts[] = {4, 1, 2},
                  places[] = {80, 8, 40};
  const int blocks[] = {4, 2, MPI_DISTRIBUTE_DFLT_DARG};
  MPI_Type_create_darray_c(6, 4, 3, large_sizes, ways, blocks, grid, MPI_ORDER_C, MPI_INT, &type);
  expect_as_packed(type, "a large darray");
  MPI_Type_create_subarray_c(3, large_sizes, large_parts, large_starts, MPI_ORDER_C, MPI_INT,
                             &type);
  expect_as_packed(type, "a large subarray");
  MPI_Type_create_hindexed_c(3, large_parts, places, MPI_INT, &type);
  expect_as_packed(type, "a large hindexed type");
  MPI_Type_create_hvector_c(3, 2, 40, MPI_INT, &type);
  expect_as_packed(type, "a large hvector");
  MPI_Type_create_struct_c(3, large_parts, places, (MPI_Datatype[]){MPI_INT, MPI_INT, MPI_INT},
                           &type);
  expect_as_packed(type, "a large struct");
#endif
}

/* The job must end although the window, with an open epoch, is never freed. */
static void leaked_window(void) {
  static struct window window;
  window = open_window(sizeof(int64_t));
  MPI_Win_lock_all(0, window.win);
  expect(fetch_word(&window, right, 0, MPI_SUM, 1), 0, "the word");
}

/* With no communicator left, MPI_Win_create fails as it does without Sluice, and later works. */
static void out_of_contexts(void) {
  enum { MOST = 2100 };
  static MPI_Comm copies[MOST];
  static int64_t word;
  struct window window = open_window(sizeof(int64_t));
  close_window(&window);
  MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_RETURN);
  int made = 0;
  while (made < MOST && MPI_Comm_dup(MPI_COMM_SELF, copies + made) == MPI_SUCCESS) made++;
  MPI_Win win = MPI_WIN_NULL;
  const int code = MPI_Win_create(&word, sizeof word, 1, MPI_INFO_NULL, MPI_COMM_SELF, &win);
  expect(code == MPI_SUCCESS, made == MOST, "a window can be made if a communicator can");
  if (code == MPI_SUCCESS) MPI_Win_free(&win);
  while (made > 0) MPI_Comm_free(copies + --made);
  window = open_window(sizeof(int64_t));
  close_window(&window);
}

int main(int argc, char** argv) {
  static const struct scenario scenarios[] = {
      {"mixed-requests", mixed_requests},
      {"null-process", null_process},
      {"unreadable-memory", unreadable_memory},
      {"file-beside-window", file_beside_window},
      {"arrays", arrays},
      {"leaked-window", leaked_window},
      {"out-of-contexts", out_of_contexts},
      {NULL, NULL},
  };
  return run_scenarios(argc, argv, scenarios);
}
