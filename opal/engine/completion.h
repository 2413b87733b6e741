// Waiting for operations to complete. Each covers batches and transfers, and only those issued
// before it, whatever other threads issue meanwhile.
#pragma once

#include "opal/engine/window.h"

namespace sluice {

void flush_channel(Window& window, Channel& channel);
void flush_channels(Window& window);

// A target that is stored to directly needs only a memory barrier.
inline void flush(Window& window, const Target& target) {
  std::atomic_thread_fence(std::memory_order_seq_cst);
  target.channel ? flush_channel(window, *target.channel) : window.maybe_poll();
}

inline void flush_all(Window& window) {
  std::atomic_thread_fence(std::memory_order_seq_cst);
  window.channels.any_active() ? flush_channels(window) : window.maybe_poll();
}

// Until the origin's buffers are free and its results are in.
void flush_local(Window& window, const Target& target);
void flush_local_all(Window& window);

// Until all transfers to the peer have landed.
void settle_transfers(Window& window, Channel& channel);
// The same, and the target's CPUs see all that follows in batches after all that came before.
void order_channel(Window& window, Channel& channel);

// Until the target has granted every epoch that this rank has opened.
void await_grant(Window& window, Channel& channel);

// Closes an epoch on each channel with `flags`, behind all that was issued. With wire::kWantAck it
// returns once the targets have applied that; otherwise once it is on its way and results are in.
void close_epoch(Window& window, std::span<Channel* const> channels, wire::Flags flags);

// Returns when every rank has entered it. It completes no operation.
void barrier(Window& window);

// Collective: after it no peer will touch the window again. Once a call has failed for a lost
// rank, it waits for no peer, and succeeds.
void close_window(Window& window);

}  // namespace sluice
