// Noticing that a window has lost a rank, and giving the window up. Whatever a rank waits for may
// depend on the lost one, so one loss fails the window on all ranks.
#pragma once

#include "opal/engine/window.h"

namespace sluice {

inline constexpr Nanos kWatchInterval = 100 * kMillisecond;

// These note a loss in the window. Any thread may call them, with no worker's lock held.
void check_launcher_and_workers(Window& window);
void check_connected_peers(Window& window);
// Also connects, and after a long wait looks for a severed link.
void check_awaited_peer(Window& window, Rank peer, Nanos waited);

// For a window that no call of the application may be looking at. If other ranks or requests may be
// waiting here, it looks for a loss, and gives the window up after one.
void watch_for_others(Window& window, Nanos now);

// After a loss: gives the window up, and waits until the transport has let go of the application's
// buffers. From then on, nothing that was issued writes or reads one.
void give_up(Window& window);
// The same, and then fails with the loss.
[[noreturn]] void fail_for_loss(Window& window);

}  // namespace sluice
