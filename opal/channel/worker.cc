#include "opal/channel/worker.h"

#include <limits>

namespace sluice {
namespace {

Channel* as_channel(Queued* queued) { return static_cast<Channel*>(queued); }

}  // namespace

Worker::Worker(Host& host, Transport& transport, const Directory& directory, const Setup& setup)
    : context_{host, directory, setup.index, setup.verbose,
               BufferPools(setup.budget, setup.batch_bytes, setup.batch_readers)},
      registrar_(transport),
      batch_age_(setup.batch_age) {
  context_.interface = transport.open_interface(*this);
}

Worker::~Worker() { context_.interface.reset(); }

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
  const WorkQueues& queues = context_.queues;
  try {
    unsigned events = context_.interface->progress();
    if (!queues.stalled.empty() || !queues.due.empty()) events += retry_stalled();
    if (!queues.open.empty()) {
      send_open(context_.host.now() - batch_age_, poller == Poller::kAssist || callers_distrusted_);
    }
    return events;
  } catch (const std::exception&) {
    failure_ = current_failure().what();
    return 0;
  }
}

bool Worker::unlock_and_register(std::unique_lock<Mutex>& lock) {
  const auto wanted = std::exchange(context_.queues.to_register, {});
  lock.unlock();
  for (const auto& registration : wanted) registration->run(registrar_);
  return !wanted.empty();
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

// Sends the batches that were opened by that time. With `seize`, another thread may be appending
// under its append lock alone, and such a batch stays for the next poll.
void Worker::send_open(Nanos opened_by, bool seize) {
  auto& open = context_.queues.open;
  const auto aged = [=](Queued* each) {
    return each && as_channel(each)->opened_at() <= opened_by;
  };
  while (!seize && aged(open.front())) as_channel(open.front())->seal(wire::kWantAck);
  if (!aged(open.front())) return;
  std::vector<Channel*> claimed;
  for (Queued* each = open.front(); aged(each); each = decltype(WorkQueues::open)::next(*each)) {
    claimed.push_back(as_channel(each));
  }
  for (Channel* channel : claimed) channel->append_lock().claim();
  BiasedLock::publish_claims();
  for (Channel* channel : claimed) {
    if (channel->append_lock().won()) channel->seal(wire::kWantAck);
    channel->append_lock().release();
  }
}

void Worker::reclaim() {
  send_open(std::numeric_limits<Nanos>::max(), callers_distrusted_);
  while (Queued* lazy = context_.queues.lazy.pop()) as_channel(lazy)->request_ack();
}

void Worker::distrust_callers() {
  BiasedLock::prepare();
  callers_distrusted_ = true;
}

}  // namespace sluice
