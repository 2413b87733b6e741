// The handle of Sluice's window is that of an empty window of the MPI's, on this rank alone. That
// keeps the attributes, the error handler and the Fortran handle, for every language.
#pragma once

#include "ompi/mpi/calls.h"

namespace sluice::mpi {

// For a window over `comm`. Null if the MPI gives none.
MPI_Win make_handle(MPI_Comm comm);
// Before MPI_Finalize.
void end_handles_of_world();

}  // namespace sluice::mpi
