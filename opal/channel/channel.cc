#include "opal/channel/channel.h"

namespace sluice {

Channel::Channel(WorkerContext& context, WindowState& state, Tallies& tallies, Rank peer,
                 ProcessName name, wire::ChannelKind kind)
    : context_(context),
      state_(state),
      tallies_(tallies),
      peer_(peer),
      sender_(context, state, name, kind),
      outbox_(context.pools, sender_, state, tallies),
      batcher_(context, state, outbox_, *this),
      inbox_(context, sender_, state, peer, tallies),
      transfers_(context, state, sender_, *this),
      rdma_(context, outbox_, batcher_, transfers_, *this),
      requests_(context, state),
      heard_applied_(state.config.first_sequence) {}

bool Channel::idle() const {
  return !outbox_.open() && outbox_.in_flight() == 0 && !rdma_.any_deferred() &&
         transfers_.landed();
}

std::optional<wire::Writer::Lone> Channel::lone() const {
  if (outbox_.in_flight() > 0 || !requests_.empty()) return {};
  return outbox_.lone();
}

Ticket Channel::flush() {
  const uint64_t operations = outbox_.take_operation_count();
  if (operations > 0 && sender_.kind() != wire::ChannelKind::kMapped) {
    tallies_[Counter::kFlushes].add(1);
    tallies_[Counter::kSingleOperationFlushes].add(operations == 1);
  }
  if (outbox_.open() || outbox_.open_unsent()) outbox_.seal(wire::kWantAck);
  outbox_.request_ack();
  const Ticket ticket{outbox_.sealed(), transfers_.flush()};
  batcher_.update_queues();
  reached(ticket) ? batcher_.set_active(rdma_.any_deferred())
                  : tallies_[Counter::kRoundTrips].add(1);
  return ticket;
}

Ticket Channel::flush_local() {
  if (outbox_.writer().reply_bytes() > 0) outbox_.seal(wire::kWantAck);
  outbox_.release_payloads();
  batcher_.update_queues();
  const Ticket ticket = local_ticket();
  tallies_[Counter::kRoundTrips].add(!reached(ticket));
  return ticket;
}

Ticket Channel::close_epoch(wire::Flags flags) {
  batcher_.seal(flags);
  if (flags & wire::kWantAck) return flush();
  outbox_.take_operation_count();
  return flush_local();
}

void Channel::notify(Request* request, LastStep last_step) {
  outbox_.release_payloads();
  requests_.add(request, std::move(last_step), local_ticket(), rdma_.copies_deferred());
  if (outbox_.writer().reply_bytes() > 0) batcher_.send_soon();
  context_.queues.due.add(*this);
  context_.queues.wake_assist_if_needed();
}

void Channel::receive(const wire::Header& header, Bytes body) {
  if (batcher_.stopped()) return;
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
  outbox_.apply_sealed();
  if (inbox_.advance() || !(inbox_.stalled() || outbox_.blocked())) context_.queues.due.add(*this);
  inbox_.forward();
}

void Channel::serve() {
  inbox_.answer();
  for (const uint32_t sequence : resends_) outbox_.resend(sequence);
  resends_.clear();
  rdma_.start_deferred_copies();
  transfers_.retire();
  requests_.note_copies_started(rdma_.copies_started(),
                                {outbox_.last_sealed_with_user_buffer(), transfers_.started()});
  requests_.finish([this](Ticket ticket) { return reached(ticket); },
                   batcher_.stopped() && !uses_buffers());
  WorkQueues& queues = context_.queues;
  inbox_.stalled() ? queues.stalled.add(*this) : queues.stalled.remove(*this);
  batcher_.update_queues();
}

void Channel::check_peer(bool probe) {
  std::string reason = sender_.failure(probe);
  if (reason.empty() && transfers_.failed()) reason = "a one-sided transfer failed";
  if (!reason.empty()) state_.loss.note({peer_, Loss::Kind::kUnreachable, std::move(reason)});
}

void Channel::disconnect() {
  batcher_.stop();
  sender_.ack.owed = false;
  resends_.clear();
  outbox_.abandon();
  inbox_.abandon();
  rdma_.abandon();
  serve();
  context_.queues.due.remove(*this);
}

bool Channel::close() {
  disconnect();
  return transfers_.drop_keys() && sender_.drained();
}

}  // namespace sluice
