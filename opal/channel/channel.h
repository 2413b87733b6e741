// Everything between this rank and one peer in one window, in both directions.
#pragma once

#include <list>
#include "opal/base/backoff.h"
#include "opal/base/biased_lock.h"
#include "opal/channel/inbox.h"
#include "opal/channel/outbox.h"
#include "opal/channel/transfers.h"

namespace sluice {

// A point in a channel's two streams: its batches and its one-sided transfers.
struct Ticket {
  uint32_t sequence;
  uint64_t transfer;
};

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
  // Where application threads never call at once, they may append under this instead of mutex().
  BiasedLock& append_lock() { return append_lock_; }
  // Set by the one thread whose range checks and checked records are being appended.
  std::atomic<bool>& checking() { return checking_; }

  const Sender& sender() const { return sender_; }
  const Outbox& outbox() const { return outbox_; }
  const Transfers& transfers() const { return transfers_; }
  // Connects on first use.
  Endpoint& endpoint() { return sender_.endpoint(); }
  // Before the first batch. With `lone_by_rdma`, a flush sends a lone put or get by RDMA.
  void configure(uint32_t batch_bytes, bool lone_by_rdma);

  // Batches. Without a credit, one is on its way. Without a buffer, the worker must reclaim some.
  Outbox::Room make_room(Need need);
  wire::Writer& writer() { return outbox_.writer(); }
  // A request sends its batch by making it look old, which does not count.
  void count_aged() { tallies_[Counter::kBatchesAged].add(requests_.empty()); }
  // For an operation that Writer::append did not add.
  void count_operation() { outbox_.count_operation(); }
  // Sends the open batch. `payload` stands in for the unfilled operands of its last record.
  void seal(wire::Flags flags, Bytes payload = {});
  void request_ack() { outbox_.request_ack(); }
  Nanos opened_at() const { return opened_at_; }
  // Whether everything that was issued has completed at its target.
  bool idle() const;
  // The one record of the open batch, if nothing else is outstanding.
  std::optional<wire::Writer::Lone> lone() const;
  // Drops the open batch, whose record goes another way.
  void drop_open_batch();
  // As in Outbox.
  bool forward(Message& batch) { return !broken_ && outbox_.forward(batch); }

  // One-sided transfers, as in Transfers. A copy is counted, and must lie inside the region.
  struct Copy {
    Action action;
    std::span<std::byte> local;
    uint64_t offset;
    bool first = true;  // of its operation's blocks
  };
  bool start_copy(const Copy& copy, const RemoteRegion& region);
  uint64_t transfers_outstanding() const {
    return transfers_.started() - transfers_.retired() + deferred_.size();
  }
  void start_atomic(const NativeAtomic& atomic, std::byte* result, const RemoteRegion& region,
                    uint64_t offset);
  // Counts an operation that went outside batches.
  void count_one_sided(uint64_t bytes, uint64_t operations = 1);
  // The totals of those need no lock.
  uint64_t one_sided_operations() const { return one_sided_operations_.read(); }
  uint64_t one_sided_bytes() const { return one_sided_bytes_.read(); }

  // Keys are asked for with an ordinary fetch, for which the writer has room.
  Need key_need(AccessMethod method) const;
  void ask_for_key(AccessMethod method, uint64_t offset, RegionInfo& answer);
  RemoteRegion unpack(const RegionInfo& answer, AccessMethod method, uint64_t start);
  // A static window's key is kept. After an answer without one, it is due again now and then.
  bool static_key_due();
  void ask_for_static_key(AccessMethod method);
  // Null until the answer is in.
  const RemoteRegion* region();

  // A put or get that starts by itself once the static key, which is asked for, and the grant are
  // here. If RDMA then refuses it, the worker has it appended. False if no key is on its way.
  bool defer_copy(const Copy& copy);
  // False if it stopped for want of a buffer.
  bool append_refused_copy();
  // These two need no lock. A flush begins once all that were deferred before it have started.
  uint64_t copies_deferred() const { return copies_deferred_.read(); }
  uint64_t copies_started() const { return copies_started_.load(std::memory_order_acquire); }

  // Epochs, as in Outbox.
  void open_epoch(wire::Flags flags);
  void request_grant();

  // These send what must leave, and return the ticket to wait for.
  Ticket flush();
  Ticket flush_local();
  Ticket flush_transfers() { return {outbox_.retired(), transfers_.flush()}; }
  // The transfers have been flushed and have retired.
  Ticket close_epoch(wire::Flags flags);

  // The request ends when everything issued so far has completed locally.
  void notify(Request* request);
  // When the oldest unfinished request was made or the last one ended, whichever is later.
  std::optional<Nanos> requests_waiting_since() const;

  // For the worker. The first may run inside the interface's callback.
  void receive(const wire::Header& header, Bytes body);
  void retry_stalled();
  void serve() override;

  // Notes a loss if the peer has become unreachable. `probe` is as in Endpoint::probe.
  void check_peer(bool probe);
  void send_loss() { sender_.send_loss(); }
  // Drops all that is outstanding, in both directions, and whatever comes later.
  void disconnect();
  // The same for good. Returns whether the transport has let go of the channel.
  bool close();
  // Whether the transport may still read or write memory of the application's.
  bool uses_buffers() const { return sender_.sending_zero_copy() || transfers_.copying(); }

 private:
  struct PendingRequest {
    Ticket ticket;
    Request* request;
    uint64_t after_copy;  // the ticket is set when this deferred copy has started
  };
  struct KeyRequest {
    RegionInfo answer;
    AccessMethod method;
    uint32_t sequence;
  };

  bool send_lone_copy();
  size_t key_room(AccessMethod method) const;
  void start_deferred_copies();
  void end_deferral();
  Ticket local_ticket() const;
  void set_active(bool active);
  void update_queues();

  WorkerContext& context_;
  WindowState& state_;
  Tallies& tallies_;
  const Rank peer_;
  BiasedLock append_lock_;
  Sender sender_;
  Outbox outbox_;
  Inbox inbox_;
  Transfers transfers_;
  Nanos opened_at_ = 0;
  uint32_t heard_applied_;
  uint8_t heard_faults_ = 0;
  bool lone_by_rdma_ = false;
  bool active_ = false;
  bool broken_ = false;
  std::atomic<bool> checking_{false};
  std::vector<uint32_t> resends_;
  std::list<PendingRequest> requests_;
  Nanos requests_since_ = 0;
  std::unique_ptr<KeyRequest> key_request_;
  std::optional<RemoteRegion> region_;
  Backoff key_backoff_;
  uint32_t lone_copies_ = 0;  // before the key was asked for
  std::list<Copy> deferred_;
  Tally copies_deferred_;
  std::atomic<uint64_t> copies_started_{0};
  Tally one_sided_operations_;
  Tally one_sided_bytes_;
};

}  // namespace sluice
