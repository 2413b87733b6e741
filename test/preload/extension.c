/* A vendor's call on windows that Sluice does not know: with -DLIBRARY the call, else its user. */
#include <mpi.h>
#include <stdio.h>

int MPIX_Win_ring(int times, MPI_Win win);

#ifdef LIBRARY

int MPIX_Win_ring(int times, MPI_Win win) {
  (void)win;
  printf("the MPI rings %d times\n", times);
  return MPI_SUCCESS;
}

#else

int main(void) {
  MPI_Win win;
  MPI_Init(NULL, NULL);
  MPI_Win_create_dynamic(MPI_INFO_NULL, MPI_COMM_WORLD, &win);
  MPI_Win_set_errhandler(win, MPI_ERRORS_RETURN);
  const int others = MPIX_Win_ring(2, MPI_WIN_NULL), ours = MPIX_Win_ring(3, win);
  MPI_Win_free(&win);
  MPI_Finalize();
  return others != MPI_SUCCESS || ours != MPI_ERR_UNSUPPORTED_OPERATION;
}

#endif
