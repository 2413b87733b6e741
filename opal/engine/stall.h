// Long waits: noticing a lost peer, and explaining a stall.
#pragma once

#include "opal/engine/wait.h"

namespace sluice {

inline constexpr Nanos kWatchInterval = 100 * kMillisecond;

inline bool is_stall(const Settings& settings, Nanos waited) {
  return settings.stall_seconds > 0 && waited >= settings.stall_seconds * kSecond;
}

[[noreturn]] void fail_lost(const Window& window, Rank peer, const std::string& reason);

// Fails, naming the peer, if the awaited one is unreachable or any member has died.
void require_peers(Window& window, Awaited awaited, Nanos waited);

std::string describe_stall(Window& window, const char* call, Awaited awaited, Nanos waited);

// The host waits for requests, not the engine. This does for them what a Waiter does, and returns
// whether it reported a stall.
bool watch_requests(Window& window, Nanos now, const std::vector<ProcessName>& dead);

}  // namespace sluice
