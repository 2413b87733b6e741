// Runs the generator's programs, and compares all they see with the sequential model.
#pragma once

#include "test/model/random.h"

namespace sim {

// One program, or several at once on a window and a thread each. Returns the history's digest.
uint64_t run_random_programs(model::Random& random);

}  // namespace sim
