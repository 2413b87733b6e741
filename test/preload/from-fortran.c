/* The C half of bindings.F90. */
#include <mpi.h>

/* Adds 100 to the cell, on a window that Fortran made. */
void add_in_c(const MPI_Fint* window, const int* target) {
  static const int hundred = 100;
  MPI_Accumulate(&hundred, 1, MPI_INT, *target, 0, 1, MPI_INT, MPI_SUM, MPI_Win_f2c(*window));
}
