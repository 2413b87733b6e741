// Appends to a channel's Outbox and sends it, and keeps the worker informed: a channel is listed
// there while it has an open batch, or batches that nobody has asked to be acknowledged.
#pragma once

#include "opal/base/biased_lock.h"
#include "opal/channel/outbox.h"

namespace sluice {

// The caller holds the worker's lock, except where noted.
class Batcher {
 public:
  Batcher(WorkerContext& context, WindowState& state, Outbox& outbox, Queued& channel)
      : context_(context), state_(state), outbox_(outbox), channel_(channel) {}

  // These two need no lock.
  // Where application threads never call at once, they may append under this lock alone.
  BiasedLock& append_lock() { return append_lock_; }
  // Set by the one thread whose range checks and checked records are being appended.
  std::atomic<bool>& checking() { return checking_; }

  // After kNoCredit, a credit is on its way. After kNoBuffer, the worker must reclaim some.
  Outbox::Room make_room(Need need);
  // Sends the open batch. `payload` stands in for the unfilled operands of its last record.
  void seal(wire::Flags flags, Bytes payload = {});
  // Drops the open batch, whose one record goes another way.
  void drop_open();
  // When the open batch began, which decides when it leaves by age.
  Nanos opened_at() const { return opened_at_; }
  // Has the open batch leave with the next poll.
  void send_soon();

  // As in Outbox.
  void open_epoch(wire::Flags flags);
  void request_grant();

  // A flush of all targets visits the active channels.
  void set_active(bool active);
  // To be called after any change that was made to the Outbox directly.
  void update_queues();
  // The peer is given up: there is never room again.
  void stop() { stopped_ = true; }
  bool stopped() const { return stopped_; }

 private:
  BiasedLock append_lock_;
  bool active_ = false;
  bool stopped_ = false;
  std::atomic<bool> checking_{false};
  WorkerContext& context_;
  WindowState& state_;
  Outbox& outbox_;
  Queued& channel_;
  Nanos opened_at_ = 0;
};

}  // namespace sluice
