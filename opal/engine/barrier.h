// The barrier of a window.
#pragma once

#include "opal/engine/window.h"

namespace sluice {

// Returns when every rank has entered it. It completes no operation.
void barrier(Window& window);

}  // namespace sluice
