// Everything between this rank and one peer in one window, in both directions.
#pragma once

#include "opal/channel/inbox.h"
#include "opal/channel/outbox.h"
#include "opal/channel/transfers.h"

namespace sluice {

class ChannelSet;
class Worker;

// A point in a channel's two streams.
struct Ticket {
  uint32_t sequence;
  uint64_t transfer;
};

// The caller holds `mutex`, except where noted.
class Channel {
 public:
  Channel(ChannelSet& set, Worker& worker, Rank rank, ProcessName name);

  // Whether the writer has the room now. If not, whatever will bring it has been set going.
  bool make_room(Need need);
  void open_epoch(wire::Flags flags);
  void seal(wire::Flags flags);
  void request_grant();
  // Puts the channel on its window's list of those that a flush of all targets must visit.
  void activate();

  // These send what must leave, and return the ticket to wait for.
  Ticket flush();
  Ticket flush_local();
  // The transfers have been flushed and have retired.
  Ticket close_epoch(wire::Flags flags);
  // Needs no lock.
  bool reached(Ticket ticket) const {
    return at_least(outbox.retired(), ticket.sequence) && transfers.retired() >= ticket.transfer;
  }

  // The request ends when everything issued so far has completed locally.
  void notify(Request* request);
  // When the oldest unfinished request was made or the last one ended, whichever is later.
  std::optional<Nanos> requests_waiting_since() const;

  // The key to a static window: asked for with an ordinary fetch, unpacked when that has retired.
  bool key_requested() const { return key_request_ != nullptr || region_.has_value(); }
  RegionInfo& expect_key(AccessMethod method);
  // Null until the answer is in.
  const RemoteRegion* region();

  // For the worker.
  void receive(const wire::Header& header, Bytes body);
  void serve();
  // Notes a loss if the peer has become unreachable. `probe` is as in Endpoint::probe.
  void check_peer(bool probe);
  // Drops all that is outstanding, in both directions, and whatever comes later.
  void disconnect();
  bool broken() const { return broken_; }
  // Whether the transport may still read or write memory of the application's.
  bool uses_buffers() const { return sender.sending_zero_copy() || transfers.copying(); }

  Mutex& mutex;
  const Rank peer;
  Sender sender;
  Outbox outbox;
  Inbox inbox;
  Transfers transfers;

  // Set, without the lock, by the one thread whose checks and checked records are being appended.
  std::atomic<bool> checking{false};
  Nanos opened_at = 0;
  Link<Channel> due_link, open_link, lazy_link, stalled_link, active_link;

 private:
  struct Notice {
    Ticket ticket;
    Request* request;
  };
  struct KeyRequest {
    RegionInfo answer;
    AccessMethod method;
    uint32_t sequence;
  };

  bool send_lone_copy();
  void update_lists();

  ChannelSet& set_;
  Worker& worker_;
  Tallies& tallies_;
  bool active_ = false;
  uint32_t heard_applied_;
  uint8_t heard_faults_ = 0;
  std::vector<uint32_t> resends_;
  std::list<Notice> notices_;
  Nanos notices_since_ = 0;
  std::unique_ptr<KeyRequest> key_request_;
  std::optional<RemoteRegion> region_;
  bool broken_ = false;
};

}  // namespace sluice
