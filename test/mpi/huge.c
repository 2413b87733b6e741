/* Single transfers of more than 4 GiB, from rank 0 to rank 1. Each needs that much memory. */
#include "support/scenario.h"

enum { ORIGIN = 0, TARGET = 1, WORDS = (1 << 29) + 4099 };

static void expect_multiples(const int64_t* words, int factor, const char* what) {
  long wrong = 0;
  for (long i = 0; i < WORDS; i++) wrong += words[i] != factor * i;
  expect(wrong, 0, "wrong words %s", what);
}

static void transfers(void) {
  struct window window = open_window(rank == TARGET ? 8L * WORDS : 0);
  int64_t* buffer = zeroed(rank == ORIGIN ? WORDS : 0, 8);
  const MPI_Aint start = window.starts[TARGET];
  MPI_Datatype whole; /* one element of more than 4 GiB */
  MPI_Type_contiguous(WORDS, MPI_INT64_T, &whole);
  MPI_Type_commit(&whole);
  if (rank == ORIGIN) {
    for (long i = 0; i < WORDS; i++) buffer[i] = i;
    MPI_Win_lock(MPI_LOCK_EXCLUSIVE, TARGET, 0, window.win);
    MPI_Put(buffer, WORDS, MPI_INT64_T, TARGET, start, 1, whole, window.win);
    MPI_Win_flush(TARGET, window.win);
    MPI_Accumulate(buffer, 1, whole, TARGET, start, WORDS, MPI_INT64_T, MPI_SUM, window.win);
    MPI_Win_flush(TARGET, window.win);
    MPI_Get(buffer, 1, whole, TARGET, start, 1, whole, window.win);
    MPI_Win_unlock(TARGET, window.win);
    expect_multiples(buffer, 2, "fetched");
  }
  settle(&window);
  if (rank == TARGET) expect_multiples(window.base, 2, "in the window");
  MPI_Type_free(&whole);
  close_window(&window);
  free(buffer);
}

int main(int argc, char** argv) {
  static const struct scenario scenarios[] = {{"transfers", transfers}, {NULL, NULL}};
  return run_scenarios(argc, argv, scenarios);
}
