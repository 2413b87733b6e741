/* Learns of a write by a plain get of a flag, and so is outside the read cache's promise.
 * test_command.py builds it, and starts it with `sluice run`. */
#include <mpi.h>
#include <stdio.h>

enum { DATA = 0, GO = 1000, FLAG = 2000 };

static long read_cell(MPI_Win win, int cell) {
  long value;
  MPI_Get(&value, 1, MPI_LONG, 1, cell, 1, MPI_LONG, win); /* the stale line */
  MPI_Win_flush(1, win);
  return value;
}

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  int rank;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  volatile long* cells;
  MPI_Win win;
  MPI_Win_allocate((FLAG + 1) * sizeof(long), sizeof(long), MPI_INFO_NULL, MPI_COMM_WORLD,
                   (void*)&cells, &win);
  cells[DATA] = cells[GO] = cells[FLAG] = 0;
  MPI_Win_lock_all(0, win);
  MPI_Barrier(MPI_COMM_WORLD);
  const long one = 1;
  if (rank == 0) {
    for (int reads = 0; reads < 100; reads++) read_cell(win, DATA);
    MPI_Put(&one, 1, MPI_LONG, 1, GO, 1, MPI_LONG, win);
    while (read_cell(win, FLAG) == 0) continue;
    printf("read %ld\n", read_cell(win, DATA));
  } else {
    while (cells[GO] == 0) MPI_Win_sync(win);
    cells[DATA] = 1;
    MPI_Win_sync(win);
    cells[FLAG] = 1;
  }
  MPI_Win_unlock_all(win);
  MPI_Win_free(&win);
  return MPI_Finalize();
}
