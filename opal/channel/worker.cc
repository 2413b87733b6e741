#include "opal/channel/worker.h"

#include <limits>

namespace sluice {
namespace {

constexpr Nanos kAll = std::numeric_limits<Nanos>::max();

Channel* as_channel(Queued* queued) { return static_cast<Channel*>(queued); }

}  // namespace

Worker::Worker(Runtime& runtime, Registrar& registrar, const Directory& directory,
               const Setup& setup)
    : context_{runtime, directory, setup.index, setup.verbose,
               BufferPools(setup.budget, setup.batch_bytes)},
      registrar_(registrar),
      batch_age_(setup.batch_age),
      membarrier_gap_(setup.membarrier_gap),
      threads_(setup.threads),
      crowded_(setup.crowded) {}

Worker::~Worker() { context_.interfaces = {}; }

void Worker::add_window(ChannelSet& window) {
  if (!windows_.emplace(window.state().config.window, &window).second) {
    fail(Cause::kSystem, "two windows drew the same key");
  }
}

void Worker::remove_window(ChannelSet& window) {
  const auto listed = windows_.find(window.state().config.window);
  if (listed != windows_.end() && listed->second == &window) windows_.erase(listed);
}

// An acknowledgement may arrive after its window is gone, and anything can after a loss.
void Worker::receive(Bytes message) {
  ++context_.messages_received;
  if (message.size() < sizeof(wire::Header)) return;
  const auto header = load<wire::Header>(message.data());
  const auto window = windows_.find(header.window);
  if (window == windows_.end()) return;
  try {
    window->second->deliver(context_.index, header, message.subspan(sizeof header));
  } catch (const std::exception&) {
    failure_ = current_failure().what();
  }
}

unsigned Worker::poll(Poller poller) {
  SLUICE_ASSERT(mutex().held_here());
  WorkQueues& queues = context_.queues;
  try {
    unsigned events = 0;
    // Shared memory comes last, so that nothing delays the answer to its far quicker messages.
    for (const Medium medium : {Medium::kNetwork, Medium::kSharedMemory}) {
      if (const auto& interface = context_.interfaces[medium]) events += interface->progress();
    }
    if (!queues.stalled.empty() || !queues.due.empty()) events += retry_stalled();
    if (queues.reminders.any()) queues.reminders.serve();
    if (queues.open.empty() && queues.refused.empty()) return events;
    const bool seize = !threads_ && (poller == Poller::kAssist || callers_distrusted_);
    const Nanos now = context_.runtime.now();
    if (seize && now < next_membarrier_) return events;
    if (!queues.refused.empty()) append_refused_copies(seize);
    if (!queues.open.empty()) send_aged(now, poller, seize);
    return events;
  } catch (const std::exception&) {
    failure_ = current_failure().what();
    return 0;
  }
}

bool Worker::unlock_and_register(std::unique_lock<Mutex>& lock) {
  const auto wanted = std::exchange(context_.queues.to_register, {});
  const bool prepares = std::exchange(wants_membarrier_, false);
  lock.unlock();
  if (prepares) BiasedLock::prepare();
  for (const auto& registration : wanted) registration->run(registrar_);
  return prepares || !wanted.empty();
}

unsigned Worker::retry_stalled() {
  WorkQueues& queues = context_.queues;
  for (Queued* each = queues.stalled.front(); each; each = decltype(queues.stalled)::next(*each)) {
    as_channel(each)->retry_stalled();
  }
  unsigned served = 0;
  for (; Queued* due = queues.due.pop(); ++served) due->serve();
  return served;
}

// With `seize`, another thread may be appending under a channel's append lock alone, and such a
// channel is left for a later poll. Finding that out takes a lock of the whole kernel's.
template <class Act>
void Worker::as_appender(std::span<Channel* const> channels, bool seize, Act act) {
  if (seize && !BiasedLock::prepared()) {
    wants_membarrier_ = true;
    return;
  }
  if (seize) {
    for (Channel* channel : channels) channel->batcher().append_lock().claim();
    BiasedLock::publish_claims();
    context_.tallies[Counter::kMembarriers].add(1);
    next_membarrier_ = context_.runtime.now() + membarrier_gap_;
  }
  for (Channel* channel : channels) {
    if (!seize || channel->batcher().append_lock().won()) act(*channel);
    if (seize) channel->batcher().append_lock().release();
  }
}

// While the application keeps appending to any batch, all may fill.
void Worker::send_aged(Nanos now, Poller poller, bool seize) {
  constexpr Nanos kAgesToFill = 50;
  if (now >= next_look_) {
    next_look_ = now + batch_age_ / 2;
    for (Queued* each = context_.queues.open.front(); each;
         each = decltype(WorkQueues::open)::next(*each)) {
      if (as_channel(each)->batcher().append_lock().take_use()) issuing_until_ = now + batch_age_;
    }
  }
  const bool issuing =
      now < issuing_until_ || poller == Poller::kIssuer || (poller == Poller::kAssist && crowded_);
  send_open(now - batch_age_ * (issuing ? kAgesToFill : 1), seize);
}

// Sends the batches that were opened by that time.
void Worker::send_open(Nanos opened_by, bool seize) {
  std::vector<Channel*> aged;
  for (Queued* each = context_.queues.open.front();
       each && as_channel(each)->batcher().opened_at() <= opened_by;
       each = decltype(WorkQueues::open)::next(*each)) {
    aged.push_back(as_channel(each));
  }
  if (aged.empty()) return;
  as_appender(aged, seize, [=](Channel& channel) {
    // A batch that a pending request forced out has not left by its age.
    if (opened_by != kAll && channel.requests().empty() &&
        channel.sender().kind() != wire::ChannelKind::kMapped)
      channel.outbox().count_aged();
    channel.batcher().seal(wire::kWantAck);
  });
}

void Worker::append_refused_copies(bool seize) {
  std::vector<Channel*> refused;
  for (Queued* each = context_.queues.refused.front(); each;
       each = decltype(WorkQueues::refused)::next(*each)) {
    refused.push_back(as_channel(each));
  }
  bool starved = false;
  as_appender(refused, seize,
              [&](Channel& channel) { starved |= !channel.rdma().append_refused_copy(); });
  if (starved) reclaim(seize);
  retry_stalled();
}

void Worker::reclaim(bool seize) {
  send_open(kAll, seize);
  while (Queued* lazy = context_.queues.lazy.pop()) as_channel(lazy)->outbox().request_ack();
}

void Worker::distrust_callers() {
  BiasedLock::prepare();
  callers_distrusted_ = true;
}

}  // namespace sluice
