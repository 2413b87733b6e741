// The read cache against a model that has none.
#pragma once

#include "test/model/random.h"

namespace sim {

// No read returns a value older than one that its rank could know of.
uint64_t run_cached_reads(model::Random& random);

}  // namespace sim
