/* Prints "idle_cpu PERCENT": the share of a core that all other threads of a rank take while its
 * main thread computes with an idle window open. The MPI library's own threads count too.
 *
 *   idle allocate|create
 */
#include "ring.h"

static const double kComputeSeconds = 2;

static double other_threads_seconds(void) {
  return seconds_on(CLOCK_PROCESS_CPUTIME_ID) - seconds_on(CLOCK_THREAD_CPUTIME_ID);
}

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  open_ring(argc > 1 ? argv[1] : "allocate");
  MPI_Win_lock_all(0, win);

  /* The window has carried traffic, so its connections and timers exist. */
  int one = 1;
  MPI_Accumulate(&one, 1, MPI_INT, right, 0, 1, MPI_INT, MPI_SUM, win);
  MPI_Win_flush(right, win);
  MPI_Barrier(MPI_COMM_WORLD);

  double before = other_threads_seconds();
  compute_for(kComputeSeconds);
  double used = other_threads_seconds() - before;
  used = slowest(used > 0 ? used : 0); /* the two clocks are not read at one instant */

  MPI_Win_unlock_all(win);
  require_window(1, 1);
  if (rank == 0) printf("idle_cpu %.4f\n", 100 * used / kComputeSeconds);
  MPI_Win_free(&win);
  MPI_Finalize();
  return 0;
}
