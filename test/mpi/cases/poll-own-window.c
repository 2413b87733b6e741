/* A rank that does nothing but poll its own window, with MPI_Fetch_and_op and
 * MPI_Win_flush_local, must in the end see an accumulate that another rank is flushing to it.
 * Report: open-mpi/ompi#3750. */
#include "../support/check.h"

enum { LAPS = 10 };

static void await_signals(int wanted, MPI_Win win) {
  int seen, unused = 0;
  do {
    MPI_Fetch_and_op(&unused, &seen, MPI_INT, rank, 0, MPI_NO_OP, win);
    MPI_Win_flush_local(rank, win);
  } while (seen < wanted);
  expect(seen, wanted, "signals received");
}

static void signal_right(MPI_Win win) {
  int one = 1;
  MPI_Accumulate(&one, 1, MPI_INT, right, 0, 1, MPI_INT, MPI_SUM, win);
  MPI_Win_flush(right, win);
}

int main(void) {
  begin_case(MPI_THREAD_SINGLE);
  int signals = 0;
  MPI_Win win;
  MPI_Win_create(&signals, sizeof signals, sizeof(int), MPI_INFO_NULL, MPI_COMM_WORLD, &win);

  /* One token travels round the ring. */
  MPI_Win_lock_all(0, win);
  MPI_Barrier(MPI_COMM_WORLD);
  for (int lap = 1; lap <= LAPS; lap++) {
    if (rank == 0) signal_right(win);
    await_signals(lap, win);
    if (rank != 0) signal_right(win);
  }
  MPI_Win_unlock_all(win);
  MPI_Win_free(&win);
  return end_case();
}
