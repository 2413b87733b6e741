// Requests are the MPI's generalized ones, so they mix with its own in every call.
#pragma once

#include "ompi/mpi/calls.h"

namespace sluice::mpi {

// A request that reports success once it is complete.
MPI_Request start_request();

struct Window;
// For an operation that has completed, or else that does so on the engine's channel `pending`.
int make_request(const Window& window, void* pending, MPI_Request* request);
// For the engine.
void complete_request(void* waiting, int code);

// Polls the engine, and completes the requests that have ended. Returns the number of events.
int poll_for_requests();
// Polls it from inside the MPI. The requests that end are left for the next call above.
void poll_under_mpi_locks();

}  // namespace sluice::mpi
