/* MPI_MAXLOC and MPI_MINLOC must work on arrays of the pair types whose extent exceeds their
 * size, and must settle ties in favour of the lower index.
 * Report: open-mpi/ompi#1666. */
#include "../support/check.h"

enum { PAIRS = 37, VALUES = 5 };

struct short_int {
  short value;
  int index;
};

struct double_int {
  double value;
  int index;
};

/* Takes few distinct values, so that ranks tie on some pairs. */
static int offer(int origin, int pair) { return (pair * (origin + 2) + origin) % VALUES; }

/* The lowest rank with the largest (sign 1) or smallest (sign -1) offer. */
static int winner(int pair, int sign) {
  int best = 0;
  for (int origin = 1; origin < ranks; origin++)
    if (sign * offer(origin, pair) > sign * offer(best, pair)) best = origin;
  return best;
}

int main(void) {
  begin_case(MPI_THREAD_SINGLE);
  static struct {
    struct short_int high[PAIRS];
    struct double_int low[PAIRS];
  } best, mine;
  for (int i = 0; i < PAIRS; i++) {
    best.high[i] = (struct short_int){-1, ranks};
    best.low[i] = (struct double_int){VALUES, ranks};
    mine.high[i] = (struct short_int){(short)offer(rank, i), rank};
    mine.low[i] = (struct double_int){offer(rank, i), rank};
  }
  MPI_Aint low_at = (char*)best.low - (char*)&best;
  MPI_Win win;
  MPI_Win_create(&best, sizeof best, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &win);

  MPI_Win_fence(0, win);
  for (int target = 0; target < ranks; target++) {
    MPI_Accumulate(mine.high, PAIRS, MPI_SHORT_INT, target, 0, PAIRS, MPI_SHORT_INT, MPI_MAXLOC,
                   win);
    MPI_Accumulate(mine.low, PAIRS, MPI_DOUBLE_INT, target, low_at, PAIRS, MPI_DOUBLE_INT,
                   MPI_MINLOC, win);
  }
  MPI_Win_fence(0, win);

  for (int i = 0; i < PAIRS; i++) {
    int high = winner(i, 1), low = winner(i, -1);
    expect(best.high[i].value, offer(high, i), "MPI_SHORT_INT value %d", i);
    expect(best.high[i].index, high, "MPI_SHORT_INT index %d", i);
    expect(best.low[i].value, offer(low, i), "MPI_DOUBLE_INT value %d", i);
    expect(best.low[i].index, low, "MPI_DOUBLE_INT index %d", i);
  }
  MPI_Win_free(&win);
  return end_case();
}
