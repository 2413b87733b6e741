/* A profiler in the usual manner: it counts accumulates, and passes them on by their PMPI_ name. */
#include <mpi.h>
#include <stdio.h>

static long accumulates;

int MPI_Accumulate(const void* origin, int count, MPI_Datatype type, int rank,
                   MPI_Aint displacement, int target_count, MPI_Datatype target_type, MPI_Op op,
                   MPI_Win win) {
  accumulates++;
  return PMPI_Accumulate(origin, count, type, rank, displacement, target_count, target_type, op,
                         win);
}

int MPI_Finalize(void) {
  printf("profiler saw %ld accumulates\n", accumulates);
  return PMPI_Finalize();
}
