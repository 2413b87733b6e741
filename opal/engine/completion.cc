#include "opal/engine/completion.h"

#include "opal/engine/barrier.h"
#include "opal/engine/lone.h"
#include "opal/engine/lost_peers.h"
#include "opal/engine/wait.h"

namespace sluice {
namespace {

struct Pending {
  Channel* channel;
  Ticket ticket;
};

template <class Begin>
Pending begin_on(Window& window, Channel& channel, Begin begin) {
  const uint64_t deferred = channel.rdma().copies_deferred();
  wait_until(window, {Counter::kFlushWaitNs, channel.peer(), "its key, lock, post or fence"},
             [&] { return channel.rdma().copies_started() >= deferred; });
  const Guard guard(channel.mutex());
  return {&channel, std::invoke(begin, channel)};
}

// The two ways to begin a flush on a channel whose lock is held.
auto remote_flush(Window& window) {
  return [&window](Channel& channel) {
    unbatch_lone(window, channel, FlushKind::kRemote);
    return channel.flush();
  };
}

auto local_flush(Window& window) {
  return [&window](Channel& channel) {
    unbatch_lone(window, channel, FlushKind::kLocal);
    return channel.flush_local();
  };
}

bool reached(const Pending& pending) { return pending.channel->reached(pending.ticket); }

void finish(Window& window, const Pending& pending) {
  wait_until(window, {Counter::kFlushWaitNs, pending.channel->peer(), "operations to complete"},
             [&] { return reached(pending); });
}

// Begins on every channel before it waits for any, so that the round trips overlap.
template <class Begin>
void complete_each(Window& window, std::span<Channel* const> channels, Begin begin) {
  if (channels.size() == 1) return finish(window, begin_on(window, *channels[0], begin));
  std::vector<Pending> all;
  all.reserve(channels.size());
  for (Channel* channel : channels) all.push_back(begin_on(window, *channel, begin));
  for (const Pending& pending : all) finish(window, pending);
}

template <class Begin>
void complete_one(Window& window, Channel& channel, Begin begin) {
  const Pending pending = begin_on(window, channel, begin);
  reached(pending) ? window.maybe_poll() : finish(window, pending);
}

// A rank's operations may be in routed batches or in its own.
template <class Begin>
void complete_both(Window& window, RoutedTarget& routed, Rank rank, Begin begin) {
  const Target* straight = window.targets().find(rank);
  if (!straight) return complete_one(window, *routed.channel, begin);
  const Pending first = begin_on(window, *straight->channel, begin);
  const Pending second = begin_on(window, *routed.channel, begin);
  if (reached(first) && reached(second)) window.maybe_poll();
  finish(window, first);
  finish(window, second);
}

// The routed target whose batch is the only one that is open, if there is one.
RoutedTarget* sole_open_routed(Window& window) {
  const Channel* sole = nullptr;
  for (Channel* channel : window.channels().active()) {
    const Guard guard(channel->mutex());
    if (channel->outbox().open() && std::exchange(sole, channel)) return nullptr;
  }
  return sole && sole->routed() ? window.targets().find_routed(sole->peer()) : nullptr;
}

}  // namespace

void flush_channel(Window& window, Channel& channel) {
  complete_one(window, channel, remote_flush(window));
}

void flush_channels(Window& window) {
  window.restart_accumulate_count();
  complete_each(window, window.channels().active(), remote_flush(window));
}

void flush_routed(Window& window, RoutedTarget& routed, Rank rank) {
  if (routed.last_rank.load(std::memory_order_relaxed) == rank)
    unroute_lone(window, routed, FlushKind::kRemote);
  complete_both(window, routed, rank, remote_flush(window));
}

void flush_active(Window& window) {
  RoutedTarget* routed =
      window.group().routes && !window.threads() ? sole_open_routed(window) : nullptr;
  if (routed) unroute_lone(window, *routed, FlushKind::kRemote);
  flush_channels(window);
}

void flush_local(Window& window, Target& target, Rank rank) {
  end_streams(window);
  order_mapped_accesses();
  if (!target.channel) return window.maybe_poll();
  if (!target.routed) return complete_one(window, *target.channel, local_flush(window));
  auto& routed = static_cast<RoutedTarget&>(target);
  if (routed.last_rank.load(std::memory_order_relaxed) == rank)
    unroute_lone(window, routed, FlushKind::kLocal);
  complete_both(window, routed, rank, local_flush(window));
}

void flush_local_all(Window& window) {
  end_streams(window);
  order_mapped_accesses();
  if (window.channels().any_active()) {
    complete_each(window, window.channels().active(), local_flush(window));
  }
  window.maybe_poll();
}

void settle_transfers(Window& window, Channel& channel) {
  finish(window, begin_on(window, channel, &Channel::flush_transfers));
}

void order_channel(Window& window, Channel& channel) {
  finish(window, begin_on(window, channel, [](Channel& locked) {
           locked.outbox().writer().end_group();
           return locked.flush_transfers();
         }));
}

void await_grant(Window& window, Channel& channel) {
  wait_until(window, {Counter::kLockWaitNs, channel.peer(), "its lock, post or fence"}, [&] {
    const Guard guard(channel.mutex());
    if (channel.outbox().granted()) return true;
    channel.batcher().request_grant();
    return false;
  });
}

void drain(Window& window, Rank peer, const Sender& sender) {
  wait_until(window, {Counter::kEpochWaitNs, peer, "the network to take a message"},
             [&] { return sender.drained(); });
}

void close_epoch(Window& window, std::span<Channel* const> channels, wire::Flags flags) {
  // An acknowledgement says nothing of RDMA, so that lands before the close leaves.
  complete_each(window, channels, &Channel::flush_transfers);
  complete_each(window, channels, [=](Channel& channel) { return channel.close_epoch(flags); });
  if (flags & wire::kWantAck) return;
  // A close needs no credit, so this is what keeps an origin from running ahead without bound.
  const uint32_t credits = window.state().config.credits;
  for (Channel* channel : channels) {
    wait_until(window, {Counter::kCreditWaitNs, channel->peer(), "a credit"}, [&] {
      const Guard guard(channel->mutex());
      return channel->outbox().in_flight() <= credits;
    });
    drain(window, channel->peer(), channel->sender());
  }
}

void close_window(Window& window) {
  if (window.loss_reported()) return give_up(window);
  window.require_peers();
  end_streams(window);
  if (window.channels().any_active()) flush_channels(window);
  const uint64_t waited = window.timer(Counter::kEpochWaitNs).read();
  barrier(window);
  for (Channel* channel : window.channels().channels())
    drain(window, channel->peer(), channel->sender());
  window.timer(Counter::kFreeWaitNs).add(window.timer(Counter::kEpochWaitNs).read() - waited);
}

}  // namespace sluice
