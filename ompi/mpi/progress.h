// Progress in both directions: the engine's waits drive the MPI, and the MPI's waits drive the
// engine where it has a hook for that. Elsewhere the assist thread serves meanwhile.
#pragma once

#include "ompi/mpi/calls.h"

namespace sluice::mpi {

bool mpi_has_progress_hook();

// Around the life of each window. Nothing of Sluice's stays in the MPI between windows, as a
// session may end then.
void join_mpi_progress();
void leave_mpi_progress();

// MPICH begins MPI_Finalize by waiting for its hooks to end.
void end_hook();

void poll_mpi();

}  // namespace sluice::mpi
