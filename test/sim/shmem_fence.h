// OpenSHMEM's order of operations. It draws its conditions, and returns the history's digest.
#pragma once

#include "test/model/random.h"

namespace sim {

// What follows a fence never lands at a PE before what preceded it, whatever the paths and the
// segments of the two. After a quiet, all has landed.
uint64_t run_shmem_fence(model::Random& random);

}  // namespace sim
