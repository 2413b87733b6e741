// The load-and-store path for an operation of any size and layout.
#pragma once

#include "opal/engine/operation.h"
#include "opal/engine/window.h"

namespace sluice {

// No atomic holds its target's lock for more bytes than this at a time.
inline constexpr uint64_t kLongestHold = uint64_t{256} * 1024;

void load_and_store(Window& window, const Target& target, const Operation& operation);

}  // namespace sluice
