#include "opal/channel/inbox.h"

#include <algorithm>
#include <mutex>

namespace sluice {
namespace {

// Beyond any credit limit: a batch further ahead than this comes from no origin of ours.
constexpr uint32_t kFurthestAhead = 1 << 13;

Bytes body_of(const Message& message) {
  if (message.buffer.empty()) return {};
  return message.buffer.first(message.bytes).subspan(sizeof(wire::Header));
}

}  // namespace

Inbox::Inbox(WorkerContext& context, Sender& sender, WindowState& state, Rank origin,
             Tallies& tallies)
    : context_(context), sender_(sender), state_(state), tallies_(tallies), origin_(origin) {}

void Inbox::take_batch(const wire::Header& header, Bytes body) {
  const uint32_t limit = state_.config.reply_limit();
  if (header.sequence - next() > kFurthestAhead || header.reply_bytes > limit ||
      body.size() > limit) {
    return;
  }
  if (sender_.kind() == wire::ChannelKind::kForwarded && header.reply_bytes == 0) return;
  const bool in_turn = header.sequence == next();
  if (in_turn && resend_ == Resend::kRequested) {
    resend_ = Resend::kNo;
    const wire::Header admitted = held_.front()->header;
    context_.pools.release(*held_.pop());
    if (!apply(admitted, body)) hold(admitted, body);
  } else if (in_turn && !held_.empty() && held_.front()->header.sequence == next()) {
    return;
  } else if (!in_turn || !admit(header) || !apply(header, body)) {
    hold(header, body);
  }
  advance();
}

void Inbox::hold(const wire::Header& header, Bytes body) {
  Message* before = held_.back();
  while (before && !at_least(header.sequence, before->header.sequence)) {
    before = MessageQueue::previous(*before);
  }
  if (before && before->header.sequence == header.sequence) return;
  BufferPools& pools = context_.pools;
  const bool sorted = relay_ && header.sequence == next();
  if (sorted) body = {};
  const uint64_t bytes = sizeof header + body.size();
  Message* copy =
      !body.empty() && pools.has_room_to_hold(bytes) ? pools.make(pools.held, bytes) : nullptr;
  if (copy) {
    std::copy(body.begin(), body.end(), copy->buffer.begin() + sizeof header);
  } else {
    copy = &pools.make();
    copy->dropped = !body.empty();
  }
  copy->header = header;
  held_.insert_after(before, *copy);
  tallies_[Counter::kBatchesHeld].add(!sorted);
}

bool Inbox::advance() {
  const uint32_t first = next();
  const size_t keys = std::erase_if(reader_.pending_keys, [](const wire::PendingKey& key) {
    if (!key.registration->done()) return false;
    key.registration->info().write_to(key.answer);
    return true;
  });
  stalled_ = false;
  while (resend_ == Resend::kNo && !held_.empty() && held_.front()->header.sequence == next()) {
    Message& batch = *held_.front();
    // Where there is room to sort only one batch, the origins take turns.
    stalled_ = (routed() && next() != first) || !admit(batch.header) ||
               (!batch.dropped && !apply(batch.header, body_of(batch)));
    if (stalled_) break;
    if (batch.dropped) {
      resend_ = Resend::kDue;
    } else {
      context_.pools.release(*held_.pop());
    }
  }
  return keys > 0 || next() != first;
}

// Whether the batch may be applied. A grant stays in force when a later step fails.
bool Inbox::admit(const wire::Header& header) {
  if (!at_least(state_.phase(), header.phase)) return false;
  if (routed()) return relay_ || admit_routed(header);
  const wire::Flags opens = header.flags & wire::kOpenFlags;
  if (opens && state_.rules && !state_.rules->grant(origin_, opens)) return false;
  return header.reply_bytes == 0 || reply_ || reserve_reply(sizeof header + header.reply_bytes);
}

// A reply is not reserved yet: the parts that are forwarded need replies of their own.
bool Inbox::admit_routed(const wire::Header& header) {
  constexpr uint64_t kMostGrowth = 4;  // each record may get a group, and a note of its results
  if (header.phase != host_phase_) {
    for (const LocalRank& local : state_.local) {
      if (local.control && !at_least(local.control->phase, header.phase)) return false;
    }
    host_phase_ = header.phase;
  }
  return context_.pools.may_sort(kMostGrowth * state_.config.batch_bytes);
}

bool Inbox::reserve_reply(uint64_t bytes) {
  BufferPools& pools = context_.pools;
  uint64_t& held = sender_.reply_bytes();
  if (!BufferPools::within_share(pools.replies, held, bytes)) return false;
  reply_ = pools.make(pools.replies, bytes);
  if (!reply_) return false;
  reply_->account = &held;
  held += reply_->buffer.size();
  return true;
}

Buffer Inbox::fetched(const wire::Header& header) const {
  return reply_ ? reply_->buffer.subspan(sizeof header, header.reply_bytes) : Buffer{};
}

void Inbox::note_fault(wire::Fault fault, uint32_t refuser) {
  AckState& ack = sender_.ack;
  if (fault == wire::Fault::kNone || std::exchange(ack.fault_unsent, true)) return;
  ack.fault = fault;
  ack.refuser = refuser;
  ++ack.faults;
}

// A local peer that is stopped, or dead, may hold the atomicity lock. That must not block the
// worker.
bool Inbox::apply_here(const wire::Header& header, Bytes body) {
  if (!state_.control->atomicity.try_lock_spinning()) return false;
  const std::lock_guard guard(state_.control->atomicity, std::adopt_lock);
  const Buffer reply = fetched(header);
  if (sender_.kind() == wire::ChannelKind::kForwarded) {
    // The batches of this channel are of many origins, so each has a verdict of its own.
    reader_.check_failed = header.flags & wire::kCheckFailed;
    const wire::Fault fault = wire::apply_batch(
        body, state_.regions, reply.first(reply.size() - sizeof(wire::Status)), reader_);
    store(&reply.back(), wire::Status{true, reader_.check_failed, fault});
  } else {
    note_fault(wire::apply_batch(body, state_.regions, reply, reader_), 0);
  }
  for (const wire::PendingKey& key : reader_.pending_keys) {
    context_.queues.register_later(key.registration);
  }
  return true;
}

bool Inbox::relay(const wire::Header& header, Bytes body) {
  if (!relay_)
    relay_ = std::make_unique<Relay>(context_, state_, header, body, reader_.check_failed);
  if (!relay_->apply()) return false;
  if (header.reply_bytes > 0 && !reserve_reply(sizeof header + header.reply_bytes)) return false;
  const Relay::Outcome outcome = relay_->finish(fetched(header));
  relay_.reset();
  reader_.check_failed = outcome.check_failed;
  note_fault(outcome.fault, outcome.refuser);
  tallies_[Counter::kBatchesRelayed].add(1);
  return true;
}

bool Inbox::apply(const wire::Header& header, Bytes body) {
  if (!body.empty() || header.reply_bytes > 0 || relay_) {
    if (!(routed() ? relay(header, body) : apply_here(header, body))) return false;
    tallies_[Counter::kBatchesApplied].add(1);
    ++context_.batches_applied;
  }
  AckState& ack = sender_.ack;
  ack.applied = header.sequence;
  ack.owed |= (header.flags & wire::kWantAck) || ack_requested_;
  if (ack_requested_ == header.sequence) ack_requested_.reset();
  if (reply_) {
    reply_->header.kind = wire::Kind::kReply;
    reply_->header.sequence = header.sequence;
    replies_.add(*std::exchange(reply_, nullptr));
  }
  const wire::Flags closes = header.flags & wire::kCloseFlags;
  if (closes && state_.rules) state_.rules->close(origin_, closes);
  return true;
}

void Inbox::take_ack_request(uint32_t sequence) {
  sender_.ack.owed = true;  // an earlier ack request may be waiting for what is applied
  if (at_least(sequence, ack_requested_.value_or(next()))) ack_requested_ = sequence;
}

void Inbox::answer() {
  forward();
  if (!reader_.pending_keys.empty()) return;
  while (Message* reply = replies_.pop()) {
    sender_.send(*reply);
    context_.pools.release(*reply);
  }
  if (resend_ == Resend::kDue) {
    resend_ = Resend::kRequested;
    sender_.send_notice(wire::Kind::kResend, next());
  }
  if (sender_.ack.owed) sender_.send_notice(wire::Kind::kAck);
}

void Inbox::abandon() {
  relay_.reset();
  reader_.pending_keys.clear();
  if (reply_) replies_.add(*std::exchange(reply_, nullptr));
  for (MessageQueue* queue : {&held_, &replies_}) {
    while (Message* message = queue->pop()) context_.pools.release(*message);
  }
  stalled_ = false;
  resend_ = Resend::kNo;
}

}  // namespace sluice
