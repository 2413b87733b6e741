// Programs aimed at many ranks and many hosts, in the manner of scenarios.h.
#pragma once

#include "test/model/random.h"

namespace sim {

// Short and long accumulates of one origin stay in order, whichever way each goes.
uint64_t run_changing_routes(model::Random& random);
// An access outside a dynamic window's memory lands nowhere, and its error names its target.
uint64_t run_routed_refusals(model::Random& random);
// When a partner or a target dies, all survivors' calls fail, and no late reply is delivered.
uint64_t run_lost_partner(model::Random& random);
// A rank that does not poll holds up no other origin's records for the rest of its host.
uint64_t run_absent_target(model::Random& random);
// Batches fill while their origin keeps issuing, within a bound, and leave soon after it stops.
uint64_t run_filling(model::Random& random);
// The first long puts of an epoch, to many targets, return without waiting for any of them.
uint64_t run_overlapping_puts(model::Random& random);

}  // namespace sim
