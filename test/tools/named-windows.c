/* Makes a window for each argument, named by it. In each, every rank adds to rank 0's counter 200
 * times, with a flush after each. */
#include <mpi.h>
#include <stdio.h>

enum { UPDATES = 200 };

static int served_by_sluice(MPI_Win win) {
  MPI_Info info;
  int length, found;
  MPI_Win_get_info(win, &info);
  MPI_Info_get_valuelen(info, "sluice_version", &length, &found);
  MPI_Info_free(&info);
  return found;
}

int main(int argc, char** argv) {
  const int one = 1;
  int rank, ranks, failed = 0;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  for (int i = 1; i < argc; i++) {
    int counter = 0;
    MPI_Win win;
    MPI_Win_create(&counter, sizeof counter, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &win);
    MPI_Win_set_name(win, argv[i]);
    failed |= !served_by_sluice(win);
    MPI_Win_lock_all(0, win);
    for (int update = 0; update < UPDATES; update++) {
      MPI_Accumulate(&one, 1, MPI_INT, 0, 0, 1, MPI_INT, MPI_SUM, win);
      MPI_Win_flush(0, win);
    }
    MPI_Win_unlock_all(win);
    MPI_Win_free(&win);
    failed |= rank == 0 && counter != UPDATES * ranks;
  }
  MPI_Finalize();
  if (rank == 0 && !failed) puts("ok");
  return failed;
}
