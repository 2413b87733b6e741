// Atomics by UCP, for a window whose hint promises single elements. The NIC's atomics and the
// CPU's do not exclude each other, so all ranks come this way, the owner too.
#pragma once

#include "opal/engine/operation.h"
#include "opal/engine/window.h"

namespace sluice {

// False for cells that no rank can serve so: misaligned, or not registered.
bool issue_natively(Window& window, Target& target, const Operation& operation);

}  // namespace sluice
