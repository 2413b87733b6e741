// The one entry of the engine for a put, get or atomic.
#pragma once

#include "opal/engine/fast_path.h"
#include "opal/engine/ordering.h"

namespace sluice {
namespace detail {

// Asks choose_path(), and waits for whatever the path needs.
Channel* choose_and_issue(Window& window, Target& target, Operation operation, Ordering* ordering);

}  // namespace detail

// `target` is the rank's own or the routed one that covers it. Returns the channel on which the
// origin's buffers are still in use, until a local flush or a request, or else null.
[[gnu::always_inline]] inline Channel* issue(Window& window, Target& target,
                                             const Operation& operation,
                                             Ordering* ordering = nullptr) {
  if (operation.contiguous() && (!ordering || ordering->allows(target, false)) &&
      try_fast_path(target.threads, target.routed, window, target, operation)) [[likely]] {
    return operation.kind.fetches() ? target.fast_path(operation.kind).channel : nullptr;
  }
  return detail::choose_and_issue(window, target, operation, ordering);
}

// Ends `request` through the runtime once all issued on the channel has completed locally.
void notify_when_done(Channel& channel, Request* request, LastStep last_step = {});

}  // namespace sluice
