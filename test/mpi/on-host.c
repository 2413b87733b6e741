/* Memory that the ranks of one host share. */
#include <signal.h>
#include <string.h>
#include <unistd.h>

#include "support/observe.h"
#include "support/scenario.h"

static int bytes_of(int owner) { return owner % 3 == 1 ? 0 : 100 + owner; }

/* Stores through a queried address and RMA calls reach the same bytes. */
static void check_segments(const char* noncontiguous) {
  char *own, *base;
  MPI_Aint size;
  int unit;
  MPI_Win win;
  MPI_Info info = info_with("alloc_shared_noncontig", noncontiguous);
  MPI_Win_allocate_shared(bytes_of(rank), rank + 1, info, MPI_COMM_WORLD, &own, &win);
  MPI_Info_free(&info);
  const bool apart = strcmp(noncontiguous, "false") != 0;
  expect(strcmp(hint(win, "alloc_shared_noncontig"), apart ? "true" : "false") == 0, true,
         "the hint is reported");
  MPI_Win_shared_query(win, MPI_PROC_NULL, &size, &unit, &base);
  const char* next = base;
  MPI_Win_fence(0, win);
  for (int owner = 0; owner < ranks; owner++) {
    MPI_Win_shared_query(win, owner, &size, &unit, &base);
    expect(size, bytes_of(owner), "size of segment %d", owner);
    if (apart) expect(base == NULL, size == 0, "segment %d has no address", owner);
    if (size == 0 || !base) continue;
    expect(unit, owner + 1, "unit of segment %d", owner);
    if (owner == rank) expect(base == own, true, "own segment is where it was allocated");
    if (!apart || owner == 0) expect(base == next, true, "segment %d follows on", owner);
    next = base + size;
    base[rank] = (char)(rank + 1);
  }
  MPI_Win_fence(0, win);
  char first = 0;
  MPI_Get(&first, 1, MPI_CHAR, 0, left, 1, MPI_CHAR, win);
  MPI_Win_fence(0, win);
  expect(first, left + 1, "byte that the left neighbour stored");
  for (int i = 0; bytes_of(rank) > 0 && i < ranks; i++) expect(own[i], i + 1, "byte %d", i);
  MPI_Win_free(&win);
}

static void segments(void) {
  check_segments("false");
  check_segments("TRUE");
}

/* A lock on memory that the caller can load must be held when the call returns. */
static void lock_guards_loads_and_stores(void) {
  enum { ROUNDS = 300 };
  int64_t *own, *count;
  MPI_Aint size;
  int unit;
  MPI_Win win;
  MPI_Win_allocate_shared(8, 8, MPI_INFO_NULL, MPI_COMM_WORLD, &own, &win);
  MPI_Win_shared_query(win, 0, &size, &unit, &count);
  *own = 0;
  MPI_Barrier(MPI_COMM_WORLD);
  for (int round = 0; round < ROUNDS; round++) {
    MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 0, 0, win);
    const int64_t seen = *count;
    if (round % 50 == 0) pause_ms(1);
    *count = seen + 1;
    MPI_Win_unlock(0, win);
  }
  MPI_Barrier(MPI_COMM_WORLD);
  expect(*count, ROUNDS * ranks, "counter");
  MPI_Win_free(&win);
}

static bool is_mapped_from(const void* address, const char* folder) {
  char line[4096], *rest;
  bool found = false;
  FILE* maps = fopen("/proc/self/maps", "r");
  while (fgets(line, sizeof line, maps)) {
    const uintptr_t low = strtoull(line, &rest, 16), high = strtoull(rest + 1, NULL, 16);
    if ((uintptr_t)address >= low && (uintptr_t)address < high) found = strstr(line, folder);
  }
  fclose(maps);
  return found;
}

/* Needs the working directory as the backing directory. With the amount 1, dies with the window. */
static void backed_by_working_directory(void) {
  char folder[4096];
  struct window window = open_window(1 << 20);
  if (!getcwd(folder, sizeof folder) || !is_mapped_from(window.base, folder)) {
    fputs("the window is not in the backing directory\n", stderr);
    MPI_Abort(MPI_COMM_WORLD, 1);
  }
  MPI_Barrier(MPI_COMM_WORLD);
  if (amount_or(0)) raise(SIGKILL);
  close_window(&window);
}

/* In the job's first window, before any two ranks have exchanged a message. */
static void neighbours_are_mapped(void) {
  struct window window = open_window(8);
  const long long before = counter("direct_operations");
  MPI_Win_fence(0, window.win);
  increment_word(&window, rank ^ 1, 0);
  MPI_Win_fence(0, window.win);
  expect(own_word(&window, 0), 1, "word");
  expect(counter("direct_operations") - before, 1, "operations by load and store");
  close_window(&window);
}

int main(int argc, char** argv) {
  static const struct scenario scenarios[] = {
      {"segments", segments},
      {"lock-guards-loads-and-stores", lock_guards_loads_and_stores},
      {"backed-by-working-directory", backed_by_working_directory},
      {"neighbours-are-mapped", neighbours_are_mapped},
      {NULL, NULL},
  };
  return run_scenarios(argc, argv, scenarios);
}
