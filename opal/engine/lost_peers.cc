#include "opal/engine/lost_peers.h"

#include <algorithm>

#include "opal/base/limits.h"
#include "opal/engine/wait.h"

namespace sluice {
namespace {

constexpr Nanos kProbeAfter = 2 * kSecond;

std::string describe_loss(const Window& window) {
  const FirstLoss& loss = window.state().loss;
  const bool suspect =
      loss->kind == Loss::Kind::kUnreachable && window.process().peers_short_of_descriptors;
  return text(
      "lost ", window.peer_name(loss->rank), ": ", loss->reason,
      suspect ? "; over TCP, ranks of this job can run out of descriptors (ulimit -n)" : "");
}

// Channels may still be made after a loss, so this is repeated.
void disconnect_channels(Window& window) {
  const Rank lost = window.state().loss->rank;
  const bool first = window.note_loss_announced();
  if (first) window.channels().announce_loss();
  bool fails_requests = false;
  for (Channel* channel : window.channels().channels()) {
    const Guard guard(channel->mutex());
    // A rank that has run out of descriptors can use no other connection.
    if (first && lost == window.rank() && channel->sender().connected())
      channel->sender().send_loss();
    fails_requests |= channel->requests().waiting_since().has_value();
    channel->disconnect();
  }
  if (fails_requests && window.note_loss_reported()) {
    window.process().runtime.log(
        text(window.title(), ": a request failed: ", describe_loss(window)));
  }
}

// A network may not tell of a local peer's death, but neither does a dead one touch a buffer.
bool released_buffers(Window& window, Channel& channel) {
  const std::vector<ProcessName> dead = window.process().deaths.names();
  const Guard guard(channel.mutex());
  if (!channel.uses_buffers()) return true;
  const bool died = std::ranges::count(dead, window.group().names[channel.peer()]) > 0;
  if (died) channel.sender().endpoint().note_death();
  channel.check_peer(true);
  return died && channel.sender().endpoint().link() == LinkKind::kSameHost;
}

}  // namespace

void check_launcher_and_workers(Window& window) {
  FirstLoss& loss = window.state().loss;
  for (const ProcessName dead : window.process().deaths.names()) {
    for (Rank member = 0; member < window.size(); ++member) {
      if (window.group().names[member] != dead) continue;
      loss.note({member, Loss::Kind::kUnreachable, "the launcher reports that it has died"});
    }
  }
  if (!window.group().needs_transport()) return;
  if (const Shortage shortage = window.process().workers.transports().shortage();
      shortage != Shortage::kNone && window.group().needs_network()) {
    loss.note({window.rank(),
               shortage == Shortage::kDescriptors ? Loss::Kind::kNoDescriptors
                                                  : Loss::Kind::kFailedItself,
               "it is " + describe(shortage)});
  }
  for (const auto& worker : window.process().workers.all()) {
    const Guard guard(worker->mutex());
    if (worker->failure().empty()) continue;
    loss.note({window.rank(), Loss::Kind::kFailedItself, "a worker failed: " + worker->failure()});
  }
}

void check_connected_peers(Window& window) {
  if (!window.channels().signals()) return;
  window.channels().signals()->check_peers(false);
  const EpochRules* rules = window.rules();
  for (Channel* channel : window.channels().channels()) {
    const Guard guard(channel->mutex());
    // An origin that holds up others may have been sent nothing so far.
    if (channel->sender().connected() || (rules && rules->holds_grant(channel->peer()))) {
      channel->check_peer(false);
    }
  }
}

void check_awaited_peer(Window& window, Rank peer, Nanos waited) {
  if (!window.channels().signals()) return;
  check_launcher_and_workers(window);  // a peer is not to be blamed for this rank's own failure
  const bool probe = waited >= kProbeAfter;
  if (probe) window.channels().signals()->check_peers(true);
  if (window.mapped().place_of(peer) && !window.group().native_atomics) return;
  Channel& channel = window.channels().channel(peer);
  const Guard guard(channel.mutex());
  channel.check_peer(probe);
}

// Connections are not looked at otherwise: they also end when a peer leaves a window unfreed.
void watch_for_others(Window& window, Nanos now) {
  if (!window.channels().signals()) return;
  check_launcher_and_workers(window);
  bool awaited = window.state().relays > 0 || (window.rules() && window.rules()->awaited());
  for (Channel* channel : window.channels().active()) {
    const Guard guard(channel->mutex());
    const auto since = channel->requests().waiting_since();
    if (since) channel->check_peer(now - *since >= kProbeAfter);
    awaited |= since.has_value();
  }
  if (awaited) check_connected_peers(window);
  if (window.lost()) disconnect_channels(window);
}

void give_up(Window& window) {
  disconnect_channels(window);
  for (Channel* channel : window.channels().channels()) {
    if (released_buffers(window, *channel)) continue;
    Waiter waiter(window, {Counter::kFlushWaitNs, channel->peer(), "transfers to end"},
                  Waiter::OnLoss::kGoOn);
    while (!released_buffers(window, *channel)) waiter.spin();
  }
}

void fail_for_loss(Window& window) {
  give_up(window);
  window.note_loss_reported();
  fail(Cause::kPeer, describe_loss(window));
}

}  // namespace sluice
