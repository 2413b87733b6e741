#include "opal/engine/completion.h"

#include "opal/engine/lost_peers.h"
#include "opal/engine/wait.h"

namespace sluice {
namespace {

struct Pending {
  Channel* channel;
  Ticket ticket;
};

template <class Begin>
Pending begin_on(Channel& channel, Begin begin) {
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
  if (channels.size() == 1) return finish(window, begin_on(*channels[0], begin));
  std::vector<Pending> all;
  all.reserve(channels.size());
  for (Channel* channel : channels) all.push_back(begin_on(*channel, begin));
  for (const Pending& pending : all) finish(window, pending);
}

template <class Begin>
void complete_one(Window& window, Channel& channel, Begin begin) {
  const Pending pending = begin_on(channel, begin);
  reached(pending) ? window.maybe_poll() : finish(window, pending);
}

void drain(Window& window, Rank peer, const Sender& sender) {
  wait_until(window, {Counter::kEpochWaitNs, peer, "the network to take a message"},
             [&] { return sender.drained(); });
}

void barrier_in_memory(Window& window, uint32_t number) {
  const NodeMemory& node = window.node;
  node.arrivals(node.own_place()).count.store(number, std::memory_order_release);
  for (size_t place = 0; place < node.size(); ++place) {
    wait_until(window, {Counter::kEpochWaitNs, node.rank_at(place), "it to make the same call"},
               [&] { return at_least(node.arrivals(place).count, number); });
  }
}

// A dissemination barrier.
void barrier_by_signals(Window& window, uint32_t number) {
  const Rank size = window.size();
  Signals& signals = *window.channels.signals();
  for (Rank round = 0, distance = 1; distance < size; ++round, distance *= 2) {
    const Rank ahead = (window.rank() + distance) % size;
    const Rank behind = (window.rank() + size - distance) % size;
    const Sender& sender = signals.send_round(round, ahead);
    wait_until(window, {Counter::kEpochWaitNs, behind, "it to make the same call"},
               [&] { return at_least(signals.rounds_heard(round), number); });
    drain(window, ahead, sender);
  }
}

}  // namespace

void flush_channel(Window& window, Channel& channel) {
  complete_one(window, channel, &Channel::flush);
}

void flush_channels(Window& window) {
  window.unflushed_accumulates.store(0, std::memory_order_relaxed);
  complete_each(window, window.channels.active(), &Channel::flush);
}

void flush_local(Window& window, const Target& target) {
  order_mapped_accesses();
  target.channel ? complete_one(window, *target.channel, &Channel::flush_local)
                 : window.maybe_poll();
}

void flush_local_all(Window& window) {
  order_mapped_accesses();
  if (window.channels.any_active()) {
    complete_each(window, window.channels.active(), &Channel::flush_local);
  }
  window.maybe_poll();
}

void settle_transfers(Window& window, Channel& channel) {
  finish(window, begin_on(channel, &Channel::flush_transfers));
}

void order_channel(Window& window, Channel& channel) {
  finish(window, begin_on(channel, [](Channel& locked) {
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

void barrier(Window& window) {
  const uint32_t number = ++window.barriers;
  window.group.all_local ? barrier_in_memory(window, number) : barrier_by_signals(window, number);
}

void close_window(Window& window) {
  if (window.loss_reported) return give_up(window);
  window.require_peers();
  if (window.channels.any_active()) flush_channels(window);
  barrier(window);
  for (Channel* channel : window.channels.channels())
    drain(window, channel->peer(), channel->sender());
}

}  // namespace sluice
