// Starting and stopping the engine, and what else the process needs once.
#pragma once

#include "ompi/mpi/host.h"

namespace sluice::mpi {

// Whether MPI_COMM_WORLD and MPI_COMM_SELF exist, which they need not while a session does.
bool world_exists();
// In the job, or without a world in `comm`.
int rank_in_job(MPI_Comm comm);

// Whether Open MPI has started the engine for one of Sluice's components.
bool component_has_engine();
// Whether several threads may call at once. A later session can make that true.
bool has_threads();

// Only the first call does anything.
void start_engine(MPI_Comm comm, const Host& host);
// All windows are gone.
void stop_engine();
bool host_is_crowded();
// Returns the number of events.
int poll_engine();

}  // namespace sluice::mpi
