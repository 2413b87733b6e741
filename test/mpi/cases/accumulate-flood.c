/* A long run of one-integer accumulates must keep going when every iteration is flushed. The
 * reported freeze came after about 2^15 of them; the defaults issue twice that many.
 * Arguments: INTS_PER_ITERATION ITERATIONS (512 130).
 * Report: open-mpi/ompi#13064. */
#include "../support/check.h"

static int pattern(int owner, int index) { return owner * 1000 + index; }

int main(int argc, char** argv) {
  int ints = argc > 1 ? atoi(argv[1]) : 512;
  int iterations = argc > 2 ? atoi(argv[2]) : 130;
  if (ints < 1 || iterations < 1) {
    fprintf(stderr, "usage: %s [INTS_PER_ITERATION [ITERATIONS]]\n", argv[0]);
    return 2;
  }
  begin_case(MPI_THREAD_SINGLE);
  int *cells, *initial = malloc(ints * sizeof *initial);
  MPI_Win win;
  MPI_Win_allocate(ints * (MPI_Aint)sizeof *cells, sizeof *cells, MPI_INFO_NULL, MPI_COMM_WORLD,
                   &cells, &win);

  MPI_Win_lock_all(0, win);
  for (int i = 0; i < ints; i++) initial[i] = pattern(right, i);
  MPI_Put(initial, ints, MPI_INT, right, 0, ints, MPI_INT, win);
  MPI_Win_flush(right, win);
  MPI_Barrier(MPI_COMM_WORLD);

  const int one = 1;
  for (int iteration = 0; iteration < iterations; iteration++) {
    for (int i = 0; i < ints; i++)
      MPI_Accumulate(&one, 1, MPI_INT, right, i, 1, MPI_INT, MPI_SUM, win);
    MPI_Win_flush_all(win);
  }
  MPI_Win_unlock_all(win);
  MPI_Barrier(MPI_COMM_WORLD);

  MPI_Win_lock(MPI_LOCK_SHARED, rank, 0, win);
  for (int i = 0; i < ints; i++) expect(cells[i], pattern(rank, i) + iterations, "cell %d", i);
  MPI_Win_unlock(rank, win);
  MPI_Win_free(&win);
  free(initial);
  return end_case();
}
