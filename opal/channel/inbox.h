// The owner's half of a channel: applies one origin's batches in order, as their epochs are
// granted.
//
// A batch that must wait is copied if the budget allows. Otherwise only its header is kept, and
// the origin sends it again once nothing stands in its way.
#pragma once

#include "opal/channel/relay.h"
#include "opal/channel/sender.h"
#include "opal/wire/reader.h"

namespace sluice {

class Inbox {
 public:
  Inbox(WorkerContext& context, Sender& sender, WindowState& state, Rank origin, Tallies& tallies);

  // These two only apply or queue, so they may run inside the interface's callback.
  void take_batch(const wire::Header& header, Bytes body);
  void take_ack_request(uint32_t sequence);

  // Applies the held batches that can be, and fills in keys. Returns whether it did any of that.
  bool advance();
  // Passes on the parts of a routed batch that have a credit.
  void forward() {
    if (relay_) relay_->forward();
  }
  // Sends the replies, requests and acknowledgement that are owed.
  void answer();
  void abandon();

  // Whether the next batch or a reply waits for something that no message of the origin's brings.
  bool stalled() const { return stalled_ || !reader_.pending_keys.empty(); }

 private:
  bool routed() const { return sender_.kind() == wire::ChannelKind::kRouted; }
  uint32_t next() const { return sender_.ack.applied + 1; }
  bool admit(const wire::Header& header);
  bool admit_routed(const wire::Header& header);
  bool reserve_reply(uint64_t bytes);
  // False, with nothing done, if it must be tried again.
  bool apply(const wire::Header& header, Bytes body);
  bool apply_here(const wire::Header& header, Bytes body);
  bool relay(const wire::Header& header, Bytes body);
  Buffer fetched(const wire::Header& header) const;
  void note_fault(wire::Fault fault, uint32_t refuser);
  void hold(const wire::Header& header, Bytes body);

  WorkerContext& context_;
  Sender& sender_;
  WindowState& state_;
  Tallies& tallies_;
  Rank origin_;
  MessageQueue held_;  // by sequence number
  MessageQueue replies_;
  Message* reply_ = nullptr;      // reserved for the next batch
  std::unique_ptr<Relay> relay_;  // of the next batch, once that has been sorted
  uint32_t host_phase_ = 0;       // which all mapped ranks of this host have reached
  bool stalled_ = false;
  wire::ReaderState reader_;
  enum class Resend : uint8_t { kNo, kDue, kRequested } resend_ = Resend::kNo;
  // Ack requests that overtook their batches: every batch up to this one is acknowledged.
  std::optional<uint32_t> ack_requested_;
};

}  // namespace sluice
