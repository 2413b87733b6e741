/* Wraps the calls that make windows, so that no test can pass on another component by mistake.
 * SLUICE_TEST_ANY_COMPONENT=1 lifts the check, to try a test on another MPI. */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

static int require_sluice(int code, const MPI_Win* win) {
  if (code != MPI_SUCCESS || getenv("SLUICE_TEST_ANY_COMPONENT")) return code;
  MPI_Info info;
  int length, found;
  MPI_Win_get_info(*win, &info);
  MPI_Info_get_valuelen(info, "sluice_version", &length, &found);
  MPI_Info_free(&info);
  if (!found) {
    fputs("the window is not served by Sluice\n", stderr);
    MPI_Abort(MPI_COMM_WORLD, 3);
  }
  return code;
}

int MPI_Win_create(void* base, MPI_Aint size, int unit, MPI_Info info, MPI_Comm comm,
                   MPI_Win* win) {
  return require_sluice(PMPI_Win_create(base, size, unit, info, comm, win), win);
}

int MPI_Win_allocate(MPI_Aint size, int unit, MPI_Info info, MPI_Comm comm, void* base,
                     MPI_Win* win) {
  return require_sluice(PMPI_Win_allocate(size, unit, info, comm, base, win), win);
}

int MPI_Win_allocate_shared(MPI_Aint size, int unit, MPI_Info info, MPI_Comm comm, void* base,
                            MPI_Win* win) {
  return require_sluice(PMPI_Win_allocate_shared(size, unit, info, comm, base, win), win);
}

int MPI_Win_create_dynamic(MPI_Info info, MPI_Comm comm, MPI_Win* win) {
  return require_sluice(PMPI_Win_create_dynamic(info, comm, win), win);
}
