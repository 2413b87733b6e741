#include "opal/channel/worker.h"

#include <sys/eventfd.h>

#include "opal/channel/channel_set.h"

namespace sluice {

Worker::Worker(Host& host, Fabric& fabric, const Directory& directory, const Setup& setup)
    : station{host,          fabric,
              directory,     setup.index,
              setup.verbose, Depot(setup.budget, setup.batch_bytes, setup.batch_readers)},
      batch_age_(setup.batch_age) {
  station.port = fabric.open_port(*this);
}

Worker::~Worker() { station.port.reset(); }

void Worker::enlist(ChannelSet& set) {
  if (!windows_.emplace(set.exposure.terms.window, &set).second) {
    fail(Cause::kSystem, "two windows drew the same key");
  }
}

void Worker::delist(const ChannelSet& set) {
  const auto listed = windows_.find(set.exposure.terms.window);
  if (listed != windows_.end() && listed->second == &set) windows_.erase(listed);
}

// An acknowledgement may arrive after its window is gone; nothing else can.
void Worker::receive(Bytes message) {
  if (message.size() < sizeof(wire::Header)) return;
  const auto header = load<wire::Header>(message.data());
  const auto window = windows_.find(header.window);
  if (window == windows_.end() || !window->second->routes(header.source, *this)) return;
  if (header.kind == wire::Kind::kSignal) return window->second->hear_signal(header.sequence);
  try {
    Channel& channel = window->second->channel(header.source);
    const Bytes body = message.subspan(sizeof header);
    if (header.kind == wire::Kind::kBundle) return channel.receive_bundle(body);
    channel.receive(header, body);
  } catch (const std::exception&) {
    fail_with(current_failure());
  }
}

unsigned Worker::poll(Poller poller) {
  unsigned events = station.port->progress();
  if (!stalled.empty()) events += revisit();
  if (!due.empty()) events += serve_due();
  if (!open.empty()) send_aged(poller);
  return events;
}

unsigned Worker::revisit() {
  for (Channel* channel = stalled.front(); channel; channel = decltype(stalled)::next(*channel)) {
    const uint32_t applied = channel->courier.receipt.applied;
    channel->inbox.advance();
    if (!channel->inbox.stalled() || channel->courier.receipt.applied != applied) due.add(*channel);
  }
  return serve_due();
}

unsigned Worker::serve_due() {
  unsigned served = 0;
  for (; Channel* channel = due.pop(); ++served) channel->serve();
  return served;
}

void Worker::send_aged(Poller poller) {
  const Nanos opened_by = station.host.now() - batch_age_;
  if (open.front()->opened_at > opened_by) return;
  if (poller == Poller::kAssist) return seize_and_send(opened_by);
  while (!open.empty() && open.front()->opened_at <= opened_by) open.front()->seal(wire::kWantAck);
}

// A batch that is being appended to just now stays for the next poll.
void Worker::seize_and_send(Nanos opened_by) {
  std::vector<Channel*> aged;
  for (Channel* channel = open.front(); channel && channel->opened_at <= opened_by;
       channel = decltype(open)::next(*channel)) {
    aged.push_back(channel);
  }
  for (Channel* channel : aged) channel->outbox.appending.claim();
  BiasedLock::publish_claims();
  for (Channel* channel : aged) {
    if (channel->outbox.appending.won()) channel->seal(wire::kWantAck);
    channel->outbox.appending.release();
  }
}

void Worker::reclaim() {
  while (!open.empty()) open.front()->seal(wire::kWantAck);
  while (Channel* channel = lazy.pop()) channel->outbox.solicit();
}

void Worker::finish(Request* request, Cause outcome) { finished_.push_back({request, outcome}); }

std::vector<Finished> Worker::take_finished() { return std::exchange(finished_, {}); }

void Worker::ring() { eventfd_write(std::exchange(doorbell_, -1), 1); }

}  // namespace sluice
