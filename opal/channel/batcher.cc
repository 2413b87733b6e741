#include "opal/channel/batcher.h"

#include <limits>

namespace sluice {

void Batcher::update_queues() {
  SLUICE_ASSERT(context_.mutex.held_here());
  WorkQueues& queues = context_.queues;
  if (!outbox_.open()) {
    queues.open.remove(channel_);
  } else if (!channel_.open_link.listed) {
    opened_at_ = context_.runtime.now();
    append_lock_.take_use();
    queues.open.add(channel_);
  }
  outbox_.ack_unrequested() && !stopped_ ? queues.lazy.add(channel_) : queues.lazy.remove(channel_);
  if (outbox_.blocked()) queues.stalled.add(channel_);
  queues.wake_assist_if_needed();
}

void Batcher::set_active(bool active) {
  SLUICE_ASSERT(context_.mutex.held_here());
  if (std::exchange(active_, active) != active) state_.active.set(channel_, active);
}

Outbox::Room Batcher::make_room(Need need) {
  if (stopped_) return Outbox::Room::kNoCredit;
  const uint32_t sealed = outbox_.sealed();
  append_lock_.note_use();
  const Outbox::Room room = outbox_.make_room(need);
  if (outbox_.sealed() != sealed) context_.queues.open.remove(channel_);
  set_active(true);
  update_queues();
  return room;
}

void Batcher::seal(wire::Flags flags, Bytes payload) {
  if (!payload.empty()) outbox_.set_payload(payload);
  outbox_.seal(flags);
  set_active(true);
  update_queues();
}

void Batcher::drop_open() {
  context_.pools.release(outbox_.withdraw());
  outbox_.take_operation_count();
  update_queues();
}

// The worker sends open batches oldest first, so this one is made the oldest of all.
void Batcher::send_soon() {
  opened_at_ = std::numeric_limits<Nanos>::min();
  context_.queues.open.remove(channel_);
  context_.queues.open.insert_after(nullptr, channel_);
}

void Batcher::open_epoch(wire::Flags flags) {
  outbox_.open_epoch(flags);
  set_active(true);
}

void Batcher::request_grant() {
  outbox_.request_grant();
  set_active(true);
  update_queues();
}

}  // namespace sluice
