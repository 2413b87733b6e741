// Waiting for operations to complete. Each covers batches and transfers, and only those issued
// before it, whatever other threads issue meanwhile.
#pragma once

#include "opal/engine/streams.h"

namespace sluice {

void flush_channel(Window& window, Channel& channel);
void flush_channels(Window& window);
void flush_routed(Window& window, RoutedTarget& routed, Rank rank);
void flush_active(Window& window);

// `target` is the rank's own or the routed one that covers it. One that is stored to directly needs
// only a memory barrier.
inline void flush(Window& window, Target& target, Rank rank) {
  end_streams(window);
  std::atomic_thread_fence(std::memory_order_seq_cst);
  if (!target.channel) return window.maybe_poll();
  target.routed ? flush_routed(window, static_cast<RoutedTarget&>(target), rank)
                : flush_channel(window, *target.channel);
}

inline void flush_all(Window& window) {
  end_streams(window);
  std::atomic_thread_fence(std::memory_order_seq_cst);
  window.channels().any_active() ? flush_active(window) : window.maybe_poll();
}

// Until the origin's buffers are free and its results are in.
void flush_local(Window& window, Target& target, Rank rank);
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

// Until the transport has taken all that was sent to the peer.
void drain(Window& window, Rank peer, const Sender& sender);

// Collective: after it no peer will touch the window again. Once a call has failed for a lost
// rank, it waits for no peer, and succeeds.
void close_window(Window& window);

}  // namespace sluice
