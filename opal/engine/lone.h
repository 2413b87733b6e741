// A lone operation is one that a flush finds alone in its batch, with nothing else outstanding. The
// program is waiting for it, so choose_path() is asked again, and may give it a quicker path.
#pragma once

#include "opal/engine/window.h"

namespace sluice {

// A remote flush sends any lone operation, and a local flush only one that fetches.
enum class FlushKind : uint8_t { kRemote, kLocal };

// Moves it from the routed batch to the batch of its own rank.
void unroute_lone(Window& window, RoutedTarget& routed, FlushKind flush);
// Moves it from a rank's own batch to RDMA. The caller holds the channel's lock.
void unbatch_lone(Window& window, Channel& channel, FlushKind flush);

}  // namespace sluice
