// Batching by host: appending to a routed batch, and keeping track of what went straight to a rank
// instead. choose_path() decides between the two.
#pragma once

#include "opal/engine/operation.h"
#include "opal/engine/window.h"

namespace sluice {

// Whether all its offsets leave room for the tag that names its rank.
bool fits_routed_record(const Operation& operation);
// As append_in_batches().
bool append_routed(Window& window, RoutedTarget& target, const Operation& operation);

// Follows an operation that went to `own`, the target of one of the ranks that `routed` covers.
void note_straight(RoutedTarget& routed, Target& own, const Operation& operation);
Outstanding outstanding_to(RoutedTarget& routed, Rank rank);
// The channels of those of its ranks that may have puts or atomics outstanding.
std::vector<Channel*> straight_channels(RoutedTarget& routed);

}  // namespace sluice
