// The batched path for an operation of any size and layout.
#pragma once

#include <mutex>

#include "opal/engine/operation.h"
#include "opal/engine/window.h"

namespace sluice {

// Waits for credits and buffers. Returns holding the channel's lock, with the room in its writer.
std::unique_lock<Mutex> await_room(Window& window, Channel& channel, Need need);

// Returns whether some operands are sent without a copy, and so in use until a local flush. The
// rest are copied.
bool append_in_batches(Window& window, Channel& channel, const Operation& operation);

}  // namespace sluice
