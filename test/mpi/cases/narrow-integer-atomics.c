/* MPI_Fetch_and_op and MPI_Compare_and_swap must work on 1- and 2-byte integers as they do on
 * wider ones, while other ranks update the neighbouring bytes.
 * Reports: open-mpi/ompi#6777, etascale/argodsm#86. */

#include "../support/check.h"

enum { HOME = 0, STEPS = 15, SWAPPED = 99, REFUSED = 55 };

union number {
  uint8_t u8;
  uint16_t u16;
  uint64_t u64;
};

static union number pack(int width, int value) {
  union number n = {.u64 = 0};
  if (width == 1)
    n.u8 = (uint8_t)value;
  else if (width == 2)
    n.u16 = (uint16_t)value;
  else
    n.u64 = (uint64_t)value;
  return n;
}

static uint64_t load(int width, const void* array, int index) {
  if (width == 1) return ((const uint8_t*)array)[index];
  if (width == 2) return ((const uint16_t*)array)[index];
  return ((const uint64_t*)array)[index];
}

/* Rank r owns cell r + 1 of the home window; the first and last cells stay zero. */
static void exercise(MPI_Datatype type, int width) {
  void* cells = calloc(ranks + 2, width);
  MPI_Win win;
  MPI_Win_create(cells, (ranks + 2) * width, width, MPI_INFO_NULL, MPI_COMM_WORLD, &win);
  union number old = pack(width, 0), one = pack(width, 1), counted = pack(width, STEPS);
  union number swapped = pack(width, SWAPPED), refused = pack(width, REFUSED);

  MPI_Win_lock(MPI_LOCK_SHARED, HOME, 0, win);
  for (int step = 0; step < STEPS; step++) {
    MPI_Fetch_and_op(&one, &old, type, HOME, rank + 1, MPI_SUM, win);
    MPI_Win_flush(HOME, win);
    expect(load(width, &old, 0), step, "%d-byte fetch-and-add", width);
  }
  MPI_Compare_and_swap(&swapped, &counted, &old, type, HOME, rank + 1, win);
  MPI_Win_flush(HOME, win);
  expect(load(width, &old, 0), STEPS, "%d-byte swap that matches", width);
  MPI_Compare_and_swap(&refused, &counted, &old, type, HOME, rank + 1, win);
  MPI_Win_unlock(HOME, win);
  expect(load(width, &old, 0), SWAPPED, "%d-byte swap that does not match", width);
  MPI_Win_free(&win);

  for (int i = 0; rank == HOME && i < ranks + 2; i++)
    expect(load(width, cells, i), i >= 1 && i <= ranks ? SWAPPED : 0, "%d-byte cell %d", width, i);
  free(cells);
}

int main(void) {
  begin_case(MPI_THREAD_SINGLE);
  exercise(MPI_UINT64_T, 8);
  exercise(MPI_UINT16_T, 2);
  exercise(MPI_UINT8_T, 1);
  return end_case();
}
