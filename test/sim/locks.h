// Programs about passive-target locks. They draw their conditions, and return the history's digest.
#pragma once

#include "test/model/random.h"

namespace sim {

// Readers never see half of a writer's epoch, and no two writers overlap.
uint64_t run_readers_and_writers(model::Random& random);

// Locks taken in one global order, over two windows, cannot deadlock however they are then used,
// nor beside lock_all.
uint64_t run_lock_order(model::Random& random);

// Holders of lock_all and writers exclude each other.
uint64_t run_lock_all_and_writers(model::Random& random);

// A writer, or a lock_all, gets its turn among epochs that keep overlapping.
uint64_t run_turns(model::Random& random);

// Whatever finishes with one plain reader-writer lock for each target finishes here too.
uint64_t run_plain_locks(model::Random& random);

// Two ranks take two locks in opposite orders. This must fail, as a deadlock.
uint64_t run_staged_deadlock(model::Random& random);

}  // namespace sim
