#include "opal/engine/stall.h"

namespace sluice {
namespace {

std::string describe_routed(Window& window, Rank peer) {
  const HostTarget* host = window.find_host_target(peer);
  if (!host) return "";
  const Guard guard(host->channel->mutex());
  if (host->channel->outbox().in_flight() == 0) return "";
  return text(host->channel->outbox().in_flight(), " batches for its whole host are with rank ",
              host->rank, window.group.forwards ? ", which passes them on to their targets" : "",
              "\n  ");
}

std::string describe_outstanding(Window& window, Rank peer) {
  if (window.node.place_of(peer)) return text("nothing is outstanding to rank ", peer);
  Channel& channel = window.channels.channel(peer);
  const Guard guard(channel.mutex());
  return text("outstanding to rank ", peer, ": ", channel.outbox().in_flight(), " batches (",
              window.state().config.credits, " credits), ",
              channel.transfers().started() - channel.transfers().retired(), " transfers",
              channel.outbox().granted() ? "" : "; it has not yet granted this epoch");
}

}  // namespace

std::string describe_stall(Window& window, const char* call, Awaited awaited, Nanos waited) {
  return text(window.title(), ": ", call, ": stalled for ", waited / kSecond, " s on ",
              window.peer_name(awaited.peer), ", waiting for ", awaited.what, "\n  ",
              describe_routed(window, awaited.peer), describe_outstanding(window, awaited.peer),
              window.rules()
                  ? window.rules()->describe(awaited.peer, awaited.timer == Counter::kLockWaitNs)
                  : "");
}

bool report_stalled_requests(Window& window, Nanos now) {
  if (!window.channels.any_active()) return false;
  Process& process = window.process;
  std::optional<std::pair<Nanos, Rank>> oldest;
  for (Channel* channel : window.channels.active()) {
    const Guard guard(channel->mutex());
    const auto since = channel->requests_waiting_since();
    if (since && (!oldest || *since < oldest->first)) oldest = {*since, channel->peer()};
  }
  if (!oldest || !is_stall(process.settings, now - oldest->first) ||
      window.requests_reported.exchange(oldest->first) == oldest->first) {
    return false;
  }
  const Awaited awaited{Counter::kFlushWaitNs, oldest->second, "its reply"};
  process.host.log(describe_stall(window, "a request", awaited, now - oldest->first));
  return true;
}

}  // namespace sluice
