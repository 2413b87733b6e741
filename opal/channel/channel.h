// Everything between this rank and one peer in one window, in both directions.
//
// A channel joins its parts, and completes what they have begun:
//
//   Outbox, Batcher   this rank's batches for the peer
//   Rdma              this rank's operations that go outside batches
//   Requests          the front end's requests that wait for either
//   Inbox             the peer's batches for this rank
//   Sender            the messages of all those
#pragma once

#include "opal/channel/inbox.h"
#include "opal/channel/rdma.h"
#include "opal/channel/requests.h"

namespace sluice {

// The caller holds mutex(), except where noted.
class Channel final : public Queued {
 public:
  Channel(WorkerContext& context, WindowState& state, Tallies& tallies, Rank peer, ProcessName name,
          wire::ChannelKind kind);

  // These need no lock.
  Rank peer() const { return peer_; }
  bool routed() const { return sender_.kind() == wire::ChannelKind::kRouted; }
  Mutex& mutex() const { return context_.mutex; }
  size_t worker_index() const { return context_.index; }
  bool reached(Ticket ticket) const {
    return at_least(outbox_.retired(), ticket.sequence) && transfers_.retired() >= ticket.transfer;
  }

  Sender& sender() { return sender_; }
  Outbox& outbox() { return outbox_; }
  const Outbox& outbox() const { return outbox_; }
  Batcher& batcher() { return batcher_; }
  Rdma& rdma() { return rdma_; }
  const Requests& requests() const { return requests_; }

  // Whether everything that was issued has completed at its target.
  bool idle() const;
  // The one record of the open batch, if no batch or request is outstanding.
  std::optional<wire::Writer::Lone> lone() const;

  // These send what must leave, and return the ticket to wait for.
  Ticket flush();
  Ticket flush_local();
  Ticket flush_transfers() { return {outbox_.retired(), transfers_.flush()}; }
  // The transfers have been flushed and have retired.
  Ticket close_epoch(wire::Flags flags);
  // The request ends when everything issued so far has completed locally.
  void notify(Request* request, LastStep last_step);

  // For the worker. The first may run inside the interface's callback.
  void receive(const wire::Header& header, Bytes body);
  void retry_stalled();
  void serve() override;

  // Notes a loss if the peer has become unreachable. `probe` is as in Endpoint::probe.
  void check_peer(bool probe);
  // Drops all that is outstanding, in both directions, and whatever comes later.
  void disconnect();
  // The same for good. Returns whether the transport has let go of the channel.
  bool close();
  // Whether the transport may still read or write memory of the application's.
  bool uses_buffers() const { return sender_.sending_zero_copy() || transfers_.copying(); }

 private:
  Ticket local_ticket() const { return {outbox_.last_with_user_buffer(), transfers_.started()}; }

  WorkerContext& context_;
  WindowState& state_;
  Tallies& tallies_;
  const Rank peer_;
  Sender sender_;
  Outbox outbox_;
  Batcher batcher_;
  Inbox inbox_;
  Transfers transfers_;
  Rdma rdma_;
  Requests requests_;
  uint32_t heard_applied_;  // the peer's latest acknowledgement
  uint8_t heard_faults_ = 0;
  std::vector<uint32_t> resends_;  // batches that the peer has asked for again
};

}  // namespace sluice
