// The owner's reading of a batch. It trusts no byte of it.
#pragma once

#include "opal/memory/regions.h"
#include "opal/wire/format.h"

namespace sluice::wire {

// Applies the records in order, and fills all of `reply`. A record that reaches outside `regions`
// touches nothing and fetches zeros; a malformed one ends the batch. The caller holds the
// window's atomicity lock. `check_failed` lasts from one batch of a channel to the next.
Fault apply_batch(Bytes body, Regions& regions, Registrar& registrar, std::span<std::byte> reply,
                  bool& check_failed);

}  // namespace sluice::wire
