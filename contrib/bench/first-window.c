/* Prints the milliseconds that a job's first window takes, from its creation to its first flush,
 * and the same with MPI_Init, where an MPI may have done some of that work. */
#include "ring.h"

int main(int argc, char** argv) {
  const int one = 1;
  int cell = 0;
  const double launched = now();
  MPI_Init(&argc, &argv);
  find_neighbours();
  MPI_Barrier(MPI_COMM_WORLD);

  const double started = now();
  MPI_Win_create(&cell, sizeof cell, sizeof cell, MPI_INFO_NULL, MPI_COMM_WORLD, &win);
  MPI_Win_lock_all(0, win);
  MPI_Put(&one, 1, MPI_INT, right, 0, 1, MPI_INT, win);
  MPI_Win_flush(right, win);
  const double flushed = now();
  MPI_Win_unlock_all(win);

  if (rank == 0) print_server(sluice_serves(win));
  MPI_Win_free(&win);
  require(cell == one, "the neighbour's put");
  if (rank == 0)
    printf("first_window %.3f\nwith_mpi_init %.3f\n", 1e3 * (flushed - started),
           1e3 * (flushed - launched));
  MPI_Finalize();
  return 0;
}
