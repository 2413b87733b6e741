/* Windows in two sessions, one after the other, and no MPI_Init. An MPI before 4.0 has a world. */
#include <mpi.h>
#include <stdio.h>

static int exchange(MPI_Comm comm) {
  int rank = 0, size = 0, *cell = NULL;
  MPI_Win win;
  MPI_Datatype one;
  MPI_Comm_rank(comm, &rank);
  MPI_Comm_size(comm, &size);
  MPI_Type_contiguous(1, MPI_INT, &one);
  MPI_Type_commit(&one);
  MPI_Win_allocate(sizeof *cell, sizeof *cell, MPI_INFO_NULL, comm, &cell, &win);
  MPI_Win_fence(0, win);
  MPI_Put(&rank, 1, one, (rank + 1) % size, 0, 1, MPI_INT, win);
  MPI_Win_fence(0, win);
  const int right = *cell == (rank + size - 1) % size;
  MPI_Win_free(&win);
  MPI_Type_free(&one);
  return right;
}

int main(void) {
  int right = 1;
#if MPI_VERSION >= 4
  MPI_Session sessions[2];
  for (int i = 0; i < 2; i++) MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, sessions + i);
  for (int i = 0; i < 2; i++) {
    MPI_Group group;
    MPI_Comm comm;
    MPI_Group_from_session_pset(sessions[i], "mpi://WORLD", &group);
    MPI_Comm_create_from_group(group, "sluice-test", MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &comm);
    right &= exchange(comm);
    MPI_Comm_free(&comm);
    MPI_Group_free(&group);
    MPI_Session_finalize(sessions + i);
  }
#else
  MPI_Init(NULL, NULL);
  right = exchange(MPI_COMM_WORLD);
  MPI_Finalize();
#endif
  if (right) fputs("ok\n", stdout); /* in one write, beside the other ranks' */
  return !right;
}
