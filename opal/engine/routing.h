// Batching by host: which operations go to their rank's host, and which straight to the rank.
//
// The atomics of an origin on a rank are one ordered stream. So they change between the two ways
// only when the way that they leave has none outstanding, and no call waits for that.
#pragma once

#include "opal/engine/issue.h"

namespace sluice {

// The fast path, as try_issue(). The offset is inside the rank's window.
[[gnu::always_inline]] inline bool try_route(const Window& window, RoutedTarget& host, Rank rank,
                                             OpKind kind, uint64_t offset,
                                             const std::byte* operands, std::byte* results,
                                             uint64_t bytes) {
  if (offset + bytes > wire::kRoutedOffsets ||
      !try_issue(host.threads, window, host, kind, window.group.tag_of(rank) + offset, operands,
                 results, bytes)) {
    return false;
  }
  if (host.traffic) [[unlikely]] {
    host.traffic[rank].operations.add_concurrently(1);
    host.traffic[rank].bytes.add_concurrently(bytes);
  }
  return true;
}

// The general path, in two steps: the host or the rank's own target, and then as issue().
Target& choose_target(Window& window, RoutedTarget& host, const Operation& operation);
Channel* issue_to_chosen(Window& window, RoutedTarget& host, Target& chosen,
                         const Operation& operation);

// The channels of the host's ranks that may have puts or atomics outstanding.
std::vector<Channel*> straight_channels(RoutedTarget& host);

// Before a flush: if the host's batch holds one operation and no more, sends that straight, as the
// partner could only delay it. With `fetching`, only if it fetches.
void send_lone_straight(Window& window, RoutedTarget& host, bool fetching);

}  // namespace sluice
