#include "opal/channel/channel.h"

#include <limits>

namespace sluice {

Channel::Channel(WorkerContext& context, WindowState& state, Tallies& tallies, Rank peer,
                 ProcessName name, wire::ChannelKind kind)
    : context_(context),
      state_(state),
      tallies_(tallies),
      peer_(peer),
      sender_(context, state, name, kind),
      outbox_(context.pools, sender_, state, tallies),
      inbox_(context, sender_, state, peer, tallies),
      transfers_(context, sender_, *this),
      heard_applied_(state.config.first_sequence) {}

void Channel::configure(uint32_t batch_bytes, bool lone_by_rdma) {
  outbox_.limit_batches(batch_bytes);
  lone_by_rdma_ = lone_by_rdma;
}

void Channel::update_queues() {
  SLUICE_ASSERT(mutex().held_here());
  WorkQueues& queues = context_.queues;
  if (!outbox_.open()) {
    queues.open.remove(*this);
  } else if (!open_link.listed) {
    opened_at_ = context_.runtime.now();
    append_lock_.take_use();
    queues.open.add(*this);
  }
  outbox_.ack_unrequested() && !broken_ ? queues.lazy.add(*this) : queues.lazy.remove(*this);
  queues.wake_assist_if_needed();
}

void Channel::set_active(bool active) {
  SLUICE_ASSERT(mutex().held_here());
  if (std::exchange(active_, active) != active) state_.active.set(*this, active);
}

Outbox::Room Channel::make_room(Need need) {
  if (broken_) return Outbox::Room::kNoCredit;
  const uint32_t sealed = outbox_.sealed();
  append_lock_.note_use();
  const Outbox::Room room = outbox_.make_room(need);
  if (outbox_.sealed() != sealed) context_.queues.open.remove(*this);
  set_active(true);
  update_queues();
  return room;
}

void Channel::seal(wire::Flags flags, Bytes payload) {
  if (!payload.empty()) outbox_.set_payload(payload);
  outbox_.seal(flags);
  set_active(true);
  update_queues();
}

bool Channel::idle() const {
  return !outbox_.open() && outbox_.in_flight() == 0 && deferred_.empty() && transfers_.landed();
}

std::optional<wire::Writer::Lone> Channel::lone() const {
  if (outbox_.in_flight() > 0 || !requests_.empty()) return {};
  return outbox_.lone();
}

void Channel::drop_open_batch() {
  context_.pools.release(outbox_.withdraw());
  outbox_.take_operation_count();
  update_queues();
}

void Channel::open_epoch(wire::Flags flags) {
  outbox_.open_epoch(flags);
  set_active(true);
}

void Channel::request_grant() {
  outbox_.request_grant();
  set_active(true);
  update_queues();
}

Ticket Channel::flush() {
  if (const uint64_t operations = outbox_.take_operation_count()) {
    tallies_[Counter::kFlushes].add(1);
    tallies_[Counter::kSingleOperationFlushes].add(operations == 1);
  }
  if (outbox_.open() ? !send_lone_copy() : outbox_.open_unsent()) outbox_.seal(wire::kWantAck);
  outbox_.request_ack();
  const Ticket ticket{outbox_.sealed(), transfers_.flush()};
  update_queues();
  reached(ticket) ? set_active(!deferred_.empty()) : tallies_[Counter::kRoundTrips].add(1);
  return ticket;
}

Ticket Channel::local_ticket() const {
  return {outbox_.last_with_user_buffer(), transfers_.started()};
}

Ticket Channel::flush_local() {
  if (writer().reply_bytes() > 0 && !send_lone_copy()) outbox_.seal(wire::kWantAck);
  outbox_.release_payloads();
  update_queues();
  const Ticket ticket = local_ticket();
  tallies_[Counter::kRoundTrips].add(!reached(ticket));
  return ticket;
}

Ticket Channel::close_epoch(wire::Flags flags) {
  seal(flags);
  if (flags & wire::kWantAck) return flush();
  outbox_.take_operation_count();
  return flush_local();
}

void Channel::notify(Request* request) {
  WorkQueues& queues = context_.queues;
  if (requests_.empty()) requests_since_ = context_.runtime.now();
  outbox_.release_payloads();
  requests_.push_back({local_ticket(), request, copies_deferred()});
  if (writer().reply_bytes() > 0) {
    // As the oldest of all, the open batch leaves with the next poll.
    opened_at_ = std::numeric_limits<Nanos>::min();
    queues.open.remove(*this);
    queues.open.insert_after(nullptr, *this);
  }
  queues.due.add(*this);
  queues.wake_assist_if_needed();
}

std::optional<Nanos> Channel::requests_waiting_since() const {
  if (requests_.empty()) return {};
  return requests_since_;
}

void Channel::receive(const wire::Header& header, Bytes body) {
  if (broken_) return;
  switch (header.kind) {
    case wire::Kind::kBatch: inbox_.take_batch(header, body); break;
    case wire::Kind::kReply: outbox_.take_reply(header.sequence, body); break;
    case wire::Kind::kAckRequest: inbox_.take_ack_request(header.sequence); break;
    case wire::Kind::kResend: resends_.push_back(header.sequence); break;
    default: break;
  }
  // A refusal is noted before its batch retires, so the wait that this ends will find it.
  if (!at_least(heard_applied_, header.applied)) {
    heard_applied_ = header.applied;
    if (std::exchange(heard_faults_, header.faults) != header.faults) {
      state_.refusals.note(
          {peer_, header.fault, routed() ? std::optional(uint32_t{header.refuser}) : std::nullopt});
    }
  }
  outbox_.acknowledge(heard_applied_);
  context_.queues.due.add(*this);
}

void Channel::retry_stalled() {
  if (inbox_.advance() || !inbox_.stalled()) context_.queues.due.add(*this);
  inbox_.forward();
}

void Channel::serve() {
  WorkQueues& queues = context_.queues;
  inbox_.answer();
  for (const uint32_t sequence : resends_) outbox_.resend(sequence);
  resends_.clear();
  if (!deferred_.empty()) start_deferred_copies();
  transfers_.retire();
  const size_t before = requests_.size();
  for (; !requests_.empty(); requests_.pop_front()) {
    const bool done =
        requests_.front().after_copy <= copies_started() && reached(requests_.front().ticket);
    if (!done && (!broken_ || uses_buffers())) break;
    queues.finished.push_back({requests_.front().request, done ? Cause::kNone : Cause::kPeer,
                               requests_since_, state_.sites});
  }
  if (requests_.size() != before) requests_since_ = context_.runtime.now();
  inbox_.stalled() ? queues.stalled.add(*this) : queues.stalled.remove(*this);
  update_queues();
}

void Channel::check_peer(bool probe) {
  std::string reason = sender_.failure(probe);
  if (reason.empty() && transfers_.failed()) reason = "a one-sided transfer failed";
  if (!reason.empty()) state_.loss.note({peer_, Loss::Kind::kUnreachable, std::move(reason)});
}

void Channel::disconnect() {
  broken_ = true;
  sender_.ack.owed = false;
  resends_.clear();
  outbox_.abandon();
  inbox_.abandon();
  transfers_.abandon();
  key_request_.reset();
  region_ = RemoteRegion{};
  deferred_.clear();
  context_.queues.refused.remove(*this);
  serve();
  context_.queues.due.remove(*this);
}

bool Channel::close() {
  disconnect();
  return transfers_.drop_keys() && sender_.drained();
}

}  // namespace sluice
