/* Two ranks pass a counter to and fro by put and flush, and wait for it by polling their windows.
 * Prints the median microseconds of a pass, with MPI_Win_sync in the loop and with loads alone.
 *
 *   polling allocate|create
 */
#include "ring.h"

enum { ROUNDS = 200 };

static int turn;

static void await_turn(int calls_mpi) {
  while (__atomic_load_n(cells, __ATOMIC_ACQUIRE) != turn)
    if (calls_mpi) MPI_Win_sync(win);
}

static double microseconds_per_pass(int calls_mpi) {
  double rounds[ROUNDS];
  MPI_Barrier(MPI_COMM_WORLD);
  for (int i = 0; i < ROUNDS; i++) {
    const double started = now();
    turn++;
    if (rank == 1) await_turn(calls_mpi);
    MPI_Put(&turn, 1, MPI_INT, right, 0, 1, MPI_INT, win);
    MPI_Win_flush(right, win);
    if (rank == 0) await_turn(calls_mpi);
    rounds[i] = now() - started;
  }
  return 1e6 * median(rounds, ROUNDS) / 2;
}

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  open_ring(argc > 1 ? argv[1] : "allocate");
  require(size == 2, "needs two ranks");
  MPI_Win_lock_all(0, win);
  const double with_win_sync = microseconds_per_pass(1);
  const double with_loads = microseconds_per_pass(0);
  MPI_Win_unlock_all(win);
  require_window(turn, turn);
  if (rank == 0) printf("with_win_sync %.3f\nwith_loads %.3f\n", with_win_sync, with_loads);
  MPI_Win_free(&win);
  MPI_Finalize();
  return 0;
}
