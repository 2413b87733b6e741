#include "opal/channel/worker.h"

#include <sys/eventfd.h>

#include <limits>

#include "opal/channel/channel_set.h"

namespace sluice {

Worker::Worker(Host& host, Transport& transport, const Directory& directory, const Setup& setup)
    : context{host,          transport,
              directory,     setup.index,
              setup.verbose, BufferPools(setup.budget, setup.batch_bytes, setup.batch_readers)},
      batch_age_(setup.batch_age) {
  context.interface = transport.open_interface(*this);
}

Worker::~Worker() { context.interface.reset(); }

void Worker::enlist(ChannelSet& set) {
  if (!windows_.emplace(set.state.config.window, &set).second) {
    fail(Cause::kSystem, "two windows drew the same key");
  }
}

void Worker::delist(const ChannelSet& set) {
  const auto listed = windows_.find(set.state.config.window);
  if (listed != windows_.end() && listed->second == &set) windows_.erase(listed);
}

// An acknowledgement may arrive after its window is gone, and anything can after a loss.
void Worker::receive(Bytes message) {
  if (message.size() < sizeof(wire::Header)) return;
  const auto header = load<wire::Header>(message.data());
  const auto window = windows_.find(header.window);
  if (window == windows_.end() || header.source >= window->second->names.size()) return;
  try {
    deliver(*window->second, header, message.subspan(sizeof header));
  } catch (const std::exception&) {
    fail_with(current_failure());
  }
}

void Worker::deliver(ChannelSet& set, const wire::Header& header, Bytes body) {
  if (header.kind == wire::Kind::kLoss) {
    if (header.sequence >= set.names.size()) return;
    set.state.loss.hear(header.source, header.sequence, static_cast<Loss::Kind>(header.flags));
  } else if (header.kind == wire::Kind::kSignal || header.kind == wire::Kind::kLockTree) {
    if (&set.signals()->worker == this) set.signals()->receive(header);
  } else if (set.routes(header.source, *this)) {
    set.channel(header.source).receive(header, body);
  }
}

unsigned Worker::poll(Poller poller) {
  try {
    return poll_once(poller);
  } catch (const std::exception&) {
    fail_with(current_failure());
    return 0;
  }
}

unsigned Worker::poll_once(Poller poller) {
  unsigned events = context.interface->progress();
  if (!stalled.empty()) events += revisit();
  if (!due.empty()) events += serve_due();
  for (; Signals* signals = due_signals.pop(); ++events) signals->serve();
  if (!open.empty()) send_aged(poller);
  return events;
}

unsigned Worker::revisit() {
  for (Channel* channel = stalled.front(); channel; channel = decltype(stalled)::next(*channel)) {
    const uint32_t applied = channel->sender.ack.applied;
    channel->inbox.advance();
    if (!channel->inbox.stalled() || channel->sender.ack.applied != applied) due.add(*channel);
  }
  return serve_due();
}

unsigned Worker::serve_due() {
  unsigned served = 0;
  for (; Channel* channel = due.pop(); ++served) channel->serve();
  return served;
}

void Worker::send_aged(Poller poller) {
  const Nanos opened_by = context.host.now() - batch_age_;
  if (open.front()->opened_at > opened_by) return;
  if (poller == Poller::kAssist || callers_distrusted_) return seize_and_send(opened_by);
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

void Worker::distrust_callers() {
  BiasedLock::prepare();
  callers_distrusted_ = true;
}

void Worker::reclaim() {
  if (callers_distrusted_ && !open.empty()) seize_and_send(std::numeric_limits<Nanos>::max());
  while (!callers_distrusted_ && !open.empty()) open.front()->seal(wire::kWantAck);
  while (Channel* channel = lazy.pop()) channel->outbox.request_ack();
}

void Worker::finish(Request* request, Cause outcome) { finished_.push_back({request, outcome}); }

std::vector<Finished> Worker::take_finished() { return std::exchange(finished_, {}); }

void Worker::ring() { eventfd_write(std::exchange(doorbell_, -1), 1); }

}  // namespace sluice
