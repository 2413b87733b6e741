// The ranks of a communicator that share this rank's host, and their CPUs.
#pragma once

#include <cstdint>
#include <vector>
#include "ompi/mpi/calls.h"

namespace sluice::mpi {

struct Host {
  uint32_t first = 0;                // its lowest rank in the communicator
  uint32_t ranks = 1;                // of the job, as far as that can be told
  uint32_t cpus = 1;                 // that those may use
  std::vector<uint32_t> spare_cpus;  // that the job may use and none of them is bound to
};

// Collective the first time for each communicator, which then keeps the answer.
const Host& host_in(MPI_Comm comm);
// Null until then.
const Host* known_host_in(MPI_Comm comm);
// After the MPI has ended.
void forget_hosts();

}  // namespace sluice::mpi
