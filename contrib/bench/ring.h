/* The MPI benchmarks' common ground: a ring of ranks, each with a zeroed window of ints. */
#ifndef SLUICE_BENCH_RING_H
#define SLUICE_BENCH_RING_H

#include <mpi.h>
#include <string.h>

#include "served.h"

enum { CELLS = 1 << 20, BATCH = 512, RECORD = 5 };

static int rank, size, right, left;
static int* cells; /* this rank's window */
static MPI_Win win;

/* The i-th record of a batch: scattered over the window, and distinct within the batch. */
static inline MPI_Aint scattered(long i) { return (i * 40503 % 65536) * RECORD; }

static inline int* new_filled(long count, int value) {
  int* buffer = malloc((size_t)count * sizeof(int));
  require(buffer != NULL, "out of memory");
  for (long i = 0; i < count; i++) buffer[i] = value;
  return buffer;
}

static inline double slowest(double seconds) {
  MPI_Allreduce(MPI_IN_PLACE, &seconds, 1, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
  return seconds;
}

/* Collective, outside an epoch. */
static inline void fill_window(int value) {
  MPI_Win_lock(MPI_LOCK_EXCLUSIVE, rank, 0, win);
  for (long i = 0; i < CELLS; i++) cells[i] = value;
  MPI_Win_unlock(rank, win);
  MPI_Barrier(MPI_COMM_WORLD);
}

/* Collective, outside an epoch. */
static inline void require_window(long first_cell, long total) {
  long sum = 0;
  MPI_Barrier(MPI_COMM_WORLD);
  MPI_Win_lock(MPI_LOCK_EXCLUSIVE, rank, 0, win);
  for (long i = 0; i < CELLS; i++) sum += cells[i];
  require(cells[0] == first_cell, "cell 0");
  require(sum == total, "sum of the window");
  MPI_Win_unlock(rank, win);
  MPI_Barrier(MPI_COMM_WORLD);
}

static inline void find_neighbours(void) {
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  right = (rank + 1) % size;
  left = (rank + size - 1) % size;
}

/* `flavor` is "create" or "allocate". */
static inline void open_ring(const char* flavor) {
  find_neighbours();
  require(size >= 2, "needs two ranks or more");
  if (strcmp(flavor, "create") == 0) {
    cells = new_filled(CELLS, 0);
    MPI_Win_create(cells, CELLS * sizeof(int), sizeof(int), MPI_INFO_NULL, MPI_COMM_WORLD, &win);
  } else {
    MPI_Win_allocate(CELLS * sizeof(int), sizeof(int), MPI_INFO_NULL, MPI_COMM_WORLD, &cells, &win);
  }
  if (rank == 0) print_server(sluice_serves(win));
  fill_window(0);
}

#endif
