// Requests are the MPI's generalized ones, so they mix with its own in every call.
#pragma once

#include <memory>

#include "ompi/mpi/calls.h"

namespace sluice::mpi {

// A request that reports `*outcome` once it is complete. That may be null.
MPI_Request start_request(const std::shared_ptr<int>& outcome);

struct Window;
// For an operation that has completed, or else that does so on the engine's channel `pending`.
int make_request(const Window& window, void* pending, MPI_Request* request);
// For the engine.
void complete_request(void* waiting, int code);

}  // namespace sluice::mpi
