// Explaining a stall.
#pragma once

#include "opal/engine/wait.h"

namespace sluice {

inline bool is_stall(const Settings& settings, Nanos waited) {
  return settings.stall_seconds > 0 && waited >= settings.stall_seconds * kSecond;
}

std::string describe_stall(Window& window, const char* call, Awaited awaited, Nanos waited);

// The host waits for requests, not the engine. This reports their stall, and returns whether it
// did.
bool report_stalled_requests(Window& window, Nanos now);

}  // namespace sluice
