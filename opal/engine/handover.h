// A long accumulate for a neighbour that is inside MPI, which spares it the copy into batches.
#pragma once

#include "opal/engine/operation.h"
#include "opal/engine/window.h"

namespace sluice {

// For any operation on a target that has a channel. Returns what is left of it for batches, which
// may be no bytes.
Operation hand_over(Window& window, Target& target, const Operation& operation);

}  // namespace sluice
