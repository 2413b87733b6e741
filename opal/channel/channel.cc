#include "opal/channel/channel.h"

#include <limits>

#include "opal/channel/channel_set.h"

namespace sluice {

Channel::Channel(ChannelSet& set, Worker& worker, Rank rank, ProcessName name)
    : mutex(worker.mutex),
      peer(rank),
      sender(worker.context, set.state, name),
      outbox(worker.context.pools, sender, set.state, set.tallies(worker)),
      inbox(worker.context, sender, set.state, rank, set.tallies(worker)),
      transfers(worker.context, sender, [this] { worker_.due.add(*this); }),
      set_(set),
      worker_(worker),
      tallies_(set.tallies(worker)),
      heard_applied_(set.state.config.first_sequence) {}

void Channel::update_lists() {
  if (!outbox.open()) {
    worker_.open.remove(*this);
  } else if (!open_link.listed) {
    opened_at = worker_.context.host.now();
    worker_.open.add(*this);
  }
  if (outbox.ack_unrequested() && !broken()) {
    worker_.lazy.add(*this);
  } else {
    worker_.lazy.remove(*this);
  }
  worker_.wake_assist_if_needed();
}

void Channel::activate() {
  if (!std::exchange(active_, true)) set_.activate(*this);
}

bool Channel::make_room(Need need) {
  if (broken()) return false;
  const uint32_t sealed = outbox.sealed();
  const Outbox::Room room = outbox.make_room(need);
  if (outbox.sealed() != sealed) worker_.open.remove(*this);
  activate();
  update_lists();
  if (room == Outbox::Room::kNoBuffer) worker_.reclaim();
  return room == Outbox::Room::kReady;
}

void Channel::open_epoch(wire::Flags flags) {
  outbox.open_epoch(flags);
  activate();
}

void Channel::seal(wire::Flags flags) {
  outbox.seal(flags);
  activate();
  update_lists();
}

void Channel::request_grant() {
  outbox.request_grant();
  activate();
  update_lists();
}

// Where the NIC does RDMA, that beats a batch and its reply for one put or get.
bool Channel::send_lone_copy() {
  if (!set_.lone_copies_by_rdma || !key_requested() || outbox.in_flight() > 0 ||
      sender.endpoint().link() != LinkKind::kRdma || !outbox.granted() || !notices_.empty()) {
    return false;
  }
  const auto lone = outbox.writer.lone_copy();
  const RemoteRegion* remote = region();
  if (!lone || !remote || !remote->covers(lone->offset, lone->local.size()) ||
      !transfers.copy(lone->action, lone->local, *remote, lone->offset)) {
    return false;
  }
  transfers.keep_for_last(outbox.withdraw());
  return true;
}

Ticket Channel::flush() {
  if (const uint64_t operations = outbox.take_operation_count()) {
    tallies_[Counter::kFlushes].add(1);
    tallies_[Counter::kSingleOperationFlushes].add(operations == 1);
  }
  if (outbox.open() ? !send_lone_copy() : outbox.open_unsent()) outbox.seal(wire::kWantAck);
  outbox.request_ack();
  const Ticket ticket{outbox.sealed(), transfers.flush()};
  update_lists();
  if (!reached(ticket)) {
    tallies_[Counter::kRoundTrips].add(1);
  } else if (std::exchange(active_, false)) {
    set_.deactivate(*this);
  }
  return ticket;
}

Ticket Channel::flush_local() {
  if (outbox.writer.reply_bytes() > 0 && !send_lone_copy()) outbox.seal(wire::kWantAck);
  outbox.release_payloads();
  update_lists();
  const Ticket ticket{outbox.last_with_user_buffer(), transfers.started()};
  tallies_[Counter::kRoundTrips].add(!reached(ticket));
  return ticket;
}

Ticket Channel::close_epoch(wire::Flags flags) {
  if (flags & wire::kWantAck) {
    seal(flags);
    return flush();
  }
  outbox.take_operation_count();
  seal(flags);
  return flush_local();
}

void Channel::notify(Request* request) {
  if (notices_.empty()) notices_since_ = worker_.context.host.now();
  outbox.release_payloads();
  notices_.push_back({{outbox.last_with_user_buffer(), transfers.started()}, request});
  if (outbox.writer.reply_bytes() > 0) {
    // As the oldest of all, the open batch leaves with the next poll.
    opened_at = std::numeric_limits<Nanos>::min();
    worker_.open.remove(*this);
    worker_.open.insert_after(nullptr, *this);
  }
  worker_.due.add(*this);
  worker_.wake_assist_if_needed();
}

std::optional<Nanos> Channel::requests_waiting_since() const {
  if (notices_.empty()) return {};
  return notices_since_;
}

RegionInfo& Channel::expect_key(AccessMethod method) {
  key_request_ = std::make_unique<KeyRequest>(KeyRequest{{}, method, outbox.sealed() + 1});
  return key_request_->answer;
}

const RemoteRegion* Channel::region() {
  if (key_request_ && at_least(outbox.retired(), key_request_->sequence)) {
    const auto request = std::move(key_request_);
    region_ = unpack(sender.endpoint(), request->answer, request->method, 0);
  }
  return region_ ? &*region_ : nullptr;
}

void Channel::receive(const wire::Header& header, Bytes body) {
  if (broken()) return;
  switch (header.kind) {
    case wire::Kind::kBatch: inbox.take_batch(header, body); break;
    case wire::Kind::kReply: outbox.take_reply(header.sequence, body); break;
    case wire::Kind::kAckRequest: inbox.take_ack_request(header.sequence); break;
    case wire::Kind::kResend: resends_.push_back(header.sequence); break;
    case wire::Kind::kSignal:
    case wire::Kind::kLockTree:
    case wire::Kind::kLoss:
    case wire::Kind::kAck: break;
  }
  // A refusal is noted before its batch retires, so the wait that this ends will find it.
  if (!at_least(heard_applied_, header.applied)) {
    heard_applied_ = header.applied;
    if (std::exchange(heard_faults_, header.faults) != header.faults) {
      set_.state.refusals.note({peer, header.fault});
    }
  }
  outbox.acknowledge(heard_applied_);
  worker_.due.add(*this);
}

void Channel::serve() {
  inbox.answer();
  for (const uint32_t sequence : resends_) outbox.resend(sequence);
  resends_.clear();
  transfers.retire();
  const size_t before = notices_.size();
  for (; !notices_.empty(); notices_.pop_front()) {
    const bool done = reached(notices_.front().ticket);
    if (!done && (!broken() || uses_buffers())) break;
    worker_.finish(notices_.front().request, done ? Cause::kNone : Cause::kPeer);
  }
  if (notices_.size() != before) notices_since_ = worker_.context.host.now();
  if (inbox.stalled()) {
    worker_.stalled.add(*this);
  } else {
    worker_.stalled.remove(*this);
  }
  update_lists();
}

void Channel::check_peer(bool probe) {
  std::string reason = sender.failure(probe);
  if (reason.empty() && transfers.failed()) reason = "a one-sided transfer failed";
  if (!reason.empty()) set_.state.loss.note({peer, Loss::Kind::kUnreachable, std::move(reason)});
}

void Channel::disconnect() {
  broken_ = true;
  sender.ack.owed = false;
  resends_.clear();
  outbox.abandon();
  inbox.abandon();
  transfers.abandon();
  region_ = RemoteRegion{};
  serve();
  worker_.due.remove(*this);
}

}  // namespace sluice
