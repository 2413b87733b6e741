// The load-and-store path for an operation of any size and layout.
#pragma once

#include "opal/engine/operation.h"
#include "opal/engine/window.h"

namespace sluice {

void load_and_store(Window& window, const Target& target, const Operation& operation);

}  // namespace sluice
