// The ranks of a new window first agree on whether Sluice or the MPI serves it.
#pragma once

#include <optional>
#include <thread>
#include "ompi/mpi/calls.h"
#include "ompi/rma/c_api.h"

namespace sluice::mpi {

struct Wanted {
  const char* call;
  sluice_flavor flavor;
  void* base;
  MPI_Aint bytes;
  MPI_Aint unit;
  MPI_Info info;
  MPI_Comm comm;
};

// A rank without the library is in the MPI's own collectives, and this one may then wait in any
// call. So a thread watches over the first window of the process, until it is stopped. It cannot
// tell such a rank from one that is still computing, so it never ends the job.
std::jthread watch_first_window(const Wanted& wanted);

struct Agreement {
  int error = MPI_SUCCESS;
  std::optional<sluice_group> group;  // if Sluice serves the window; it refers to `wanted`
};

// Collective. Starts the engine if all ranks can. `handle` is null if the MPI gave none.
Agreement agree_on_server(Wanted& wanted, MPI_Win handle);

}  // namespace sluice::mpi
