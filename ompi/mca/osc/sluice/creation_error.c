/* Open MPI reports most failed window creations as MPI_ERR_WIN, whatever the component returned.
 * It does return what the communicator's handler leaves in its argument. So a handler of ours
 * stands in for that one call, puts back the real one and the real class, and calls on. */
#include "ompi/mca/osc/sluice/osc_sluice.h"

static _Thread_local MPI_Errhandler displaced;
static _Thread_local int real_class;

static void correct_class(MPI_Comm* comm, int* code, ...) {
  if (real_class == MPI_SUCCESS) return; /* another thread's error, in the same instant */
  *code = real_class;
  real_class = MPI_SUCCESS;
  PMPI_Comm_set_errhandler(*comm, displaced);
  PMPI_Errhandler_free(&displaced);
  PMPI_Comm_call_errhandler(*comm, *code);
}

void osc_sluice_fail_creation_with(MPI_Comm comm, int error_class) {
  /* Never freed: Open MPI still reads it after it has run. */
  static _Thread_local MPI_Errhandler stand_in;
  if (!stand_in && PMPI_Comm_create_errhandler(correct_class, &stand_in) != MPI_SUCCESS) return;
  real_class = error_class;
  PMPI_Comm_get_errhandler(comm, &displaced);
  PMPI_Comm_set_errhandler(comm, stand_in);
}
