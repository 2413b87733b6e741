// Programs aimed at one promise each. They draw their conditions, and return the history's digest.
#pragma once

#include "test/model/random.h"

namespace sim {

// All ranks flood each other, or one of them, from threads that share an epoch. Nothing is lost,
// and each thread's accumulates stay in order.
uint64_t run_flood(model::Random& random);

// After a death, all survivors' calls fail, their windows close, and no late reply is delivered.
uint64_t run_loss(model::Random& random);

// Batches that pile up behind a lock or a fence in one window do not hold up another window.
uint64_t run_gated_window(model::Random& random);

// An owner that overwrites its memory as soon as an epoch is over changes nothing that was read in
// it.
uint64_t run_overwriting(model::Random& random);

// An access outside a dynamic window's memory fails its own epoch and no other.
uint64_t run_refusals(model::Random& random);

}  // namespace sim
