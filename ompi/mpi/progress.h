// Progress in both directions: the engine's waits drive the MPI, and the MPI's waits drive the
// engine. Open MPI, and MPICH from 4.3, have a hook for that. For the others see
// preload/wait_loop.h.
#pragma once

#include "ompi/mpi/calls.h"

namespace sluice::mpi {

bool mpi_has_progress_hook();

// Around the life of each window.
void join_mpi_progress();
void leave_mpi_progress();

// Before and after the MPI ends. MPICH begins by waiting for its hooks to end.
void end_hook();
void forget_mpi_progress();

void poll_mpi();

}  // namespace sluice::mpi
