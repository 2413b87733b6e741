#include "opal/engine/completion.h"

#include "opal/engine/barrier.h"
#include "opal/engine/lost_peers.h"
#include "opal/engine/routing.h"
#include "opal/engine/wait.h"

namespace sluice {
namespace {

struct Pending {
  Channel* channel;
  Ticket ticket;
};

template <class Begin>
Pending begin_on(Window& window, Channel& channel, Begin begin) {
  const uint64_t deferred = channel.copies_deferred();
  wait_until(window, {Counter::kFlushWaitNs, channel.peer(), "its key, lock, post or fence"},
             [&] { return channel.copies_started() >= deferred; });
  const Guard guard(channel.mutex());
  return {&channel, std::invoke(begin, channel)};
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

// A rank's operations may have gone to its host or straight to it.
template <class Begin>
void complete_both(Window& window, RoutedTarget& host, Rank rank, Begin begin) {
  const Target* straight = window.find_target(rank);
  if (!straight) return complete_one(window, *host.channel, begin);
  const Pending first = begin_on(window, *straight->channel, begin);
  const Pending second = begin_on(window, *host.channel, begin);
  if (reached(first) && reached(second)) window.maybe_poll();
  finish(window, first);
  finish(window, second);
}

// The host whose batch is the only one that is open, if there is one.
RoutedTarget* sole_open_host(Window& window) {
  const Channel* sole = nullptr;
  for (const Channel* channel : window.channels.active()) {
    const Guard guard(channel->mutex());
    if (channel->outbox().open() && std::exchange(sole, channel)) return nullptr;
  }
  return sole && sole->routed() ? window.find_routed_target(sole->peer()) : nullptr;
}

}  // namespace

void flush_channel(Window& window, Channel& channel) {
  complete_one(window, channel, &Channel::flush);
}

void flush_channels(Window& window) {
  window.unflushed_accumulates.store(0, std::memory_order_relaxed);
  complete_each(window, window.channels.active(), &Channel::flush);
}

void flush_routed(Window& window, RoutedTarget& host, Rank rank) {
  if (host.last_general.load(std::memory_order_relaxed) == rank)
    send_lone_straight(window, host, false);
  complete_both(window, host, rank, &Channel::flush);
}

void flush_active(Window& window) {
  RoutedTarget* host = window.group.routes && !window.threads ? sole_open_host(window) : nullptr;
  if (host) send_lone_straight(window, *host, false);
  flush_channels(window);
}

void flush_local(Window& window, Target& target, Rank rank) {
  order_mapped_accesses();
  if (!target.channel) return window.maybe_poll();
  if (!target.routed) return complete_one(window, *target.channel, &Channel::flush_local);
  auto& host = static_cast<RoutedTarget&>(target);
  if (host.last_general.load(std::memory_order_relaxed) == rank)
    send_lone_straight(window, host, true);
  complete_both(window, host, rank, &Channel::flush_local);
}

void flush_local_all(Window& window) {
  order_mapped_accesses();
  if (window.channels.any_active()) {
    complete_each(window, window.channels.active(), &Channel::flush_local);
  }
  window.maybe_poll();
}

void settle_transfers(Window& window, Channel& channel) {
  finish(window, begin_on(window, channel, &Channel::flush_transfers));
}

void order_channel(Window& window, Channel& channel) {
  finish(window, begin_on(window, channel, [](Channel& locked) {
           locked.writer().end_group();
           return locked.flush_transfers();
         }));
}

void await_grant(Window& window, Channel& channel) {
  wait_until(window, {Counter::kLockWaitNs, channel.peer(), "its lock, post or fence"}, [&] {
    const Guard guard(channel.mutex());
    if (channel.outbox().granted()) return true;
    channel.request_grant();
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
  if (window.loss_reported) return give_up(window);
  window.require_peers();
  if (window.channels.any_active()) flush_channels(window);
  const uint64_t waited = window.waits[Counter::kEpochWaitNs].read();
  barrier(window);
  for (Channel* channel : window.channels.channels())
    drain(window, channel->peer(), channel->sender());
  window.waits[Counter::kFreeWaitNs].add(window.waits[Counter::kEpochWaitNs].read() - waited);
}

}  // namespace sluice
