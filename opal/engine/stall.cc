#include "opal/engine/stall.h"

#include "opal/engine/window.h"

namespace sluice {
namespace {

std::string describe_routed(Window& window, Rank peer) {
  const RoutedTarget* routed = window.targets().find_routed(peer);
  if (!routed) return "";
  const Guard guard(routed->channel->mutex());
  if (routed->channel->outbox().in_flight() == 0) return "";
  return text(routed->channel->outbox().in_flight(), " batches for its whole host are with rank ",
              routed->rank,
              window.group().forwards ? ", which passes them on to their targets" : "", "\n  ");
}

std::string describe_outstanding(Window& window, Rank peer) {
  if (window.mapped().place_of(peer)) return text("nothing is outstanding to rank ", peer);
  Channel& channel = window.channels().channel(peer);
  const Guard guard(channel.mutex());
  return text("outstanding to rank ", peer, ": ", channel.outbox().in_flight(), " batches (",
              window.state().config.credits, " credits), ", channel.rdma().outstanding(),
              " transfers",
              channel.outbox().granted() ? "" : "; it has not yet granted this epoch");
}

std::string describe_stall(Window& window, const char* call, Awaited awaited, Nanos waited) {
  return text(window.title(), ": ", call, ": stalled for ", waited / kSecond, " s on ",
              window.peer_name(awaited.peer), ", waiting for ", awaited.what, "\n  ",
              describe_routed(window, awaited.peer), describe_outstanding(window, awaited.peer),
              window.rules() ? window.rules()->describe(awaited.peer) : "");
}

std::optional<Rank> find_computing(Window& window, Nanos since, Nanos now) {
  if (const Inquiry* inquiry = window.channels().inquiry()) return inquiry->computing_since(since);
  for (size_t place = 0; place < window.mapped().size(); ++place) {
    if (place != window.mapped().own_place() && window.mapped().control(place).computes(now))
      return window.mapped().rank_at(place);
  }
  return {};
}

}  // namespace

std::optional<Stall> StallWatch::look(Window& window, const char* call, Awaited awaited,
                                      Nanos waited) {
  const Nanos period = window.process().settings.stall_seconds * kSecond;
  const Nanos for_answers = std::min(period / 2, 5 * kSecond);
  if (period == 0 || settled_ || waited < periods_ * period - for_answers) return {};
  const Nanos now = window.process().runtime.now();
  if (!asking_since_) asking_since_ = now;
  if (Inquiry* inquiry = window.channels().inquiry()) inquiry->ask();
  // This rank may itself have been stopped, and only just have asked.
  if (waited < periods_ * period || now - *asking_since_ < for_answers / 2) return {};

  const auto computing = awaited.brief ? std::nullopt : find_computing(window, *asking_since_, now);
  const bool first = std::exchange(periods_, waited / period + 1) == 1;
  asking_since_.reset();
  settled_ = !computing;
  if (computing && !first) return {};
  const std::string verdict =
      computing
          ? window.peer_name(*computing) + " is alive and computing, so this may yet end"
          : "no rank of this window is known to be computing: a deadlock, or a rank is stopped";
  return Stall{text(describe_stall(window, call, awaited, waited), "\n  ", verdict), settled_};
}

std::optional<Stall> find_stalled_request(Window& window, Nanos now) {
  if (!window.channels().any_active()) return {};
  std::optional<std::pair<Nanos, Rank>> oldest;
  for (Channel* channel : window.channels().active()) {
    const Guard guard(channel->mutex());
    const auto since = channel->requests().waiting_since();
    if (since && (!oldest || *since < oldest->first)) oldest = {*since, channel->peer()};
  }
  if (!oldest) return {};
  const auto [since, peer] = *oldest;
  return window.request_watch(since).look(window, "a request",
                                          {Counter::kFlushWaitNs, peer, "its reply"}, now - since);
}

}  // namespace sluice
