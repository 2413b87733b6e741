#include "opal/channel/inbox.h"

#include <algorithm>
#include <mutex>

#include "opal/wire/reader.h"

namespace sluice {
namespace {

// Beyond any credit limit: a batch further ahead than this comes from no origin of ours.
constexpr uint32_t kFurthestAhead = 1 << 13;

LockMode requested_lock(wire::Flags flags) {
  if (flags & wire::kLockExclusive) return LockMode::kExclusive;
  return flags & wire::kLockShared ? LockMode::kShared : LockMode::kNone;
}

Bytes body_of(const Message& message) {
  if (message.buffer.empty()) return {};
  return message.buffer.first(message.bytes).subspan(sizeof(wire::Header));
}

}  // namespace

Inbox::Inbox(Station& station, Courier& courier, Exposure& exposure, Rank origin, Tallies& tallies)
    : station_(station),
      courier_(courier),
      exposure_(exposure),
      tallies_(tallies),
      origin_(origin) {}

void Inbox::take_batch(const wire::Header& header, Bytes body) {
  const uint32_t limit = exposure_.terms.reply_limit();
  if (header.sequence - next() > kFurthestAhead || header.reply_bytes > limit ||
      body.size() > limit) {
    return;
  }
  const bool in_turn = header.sequence == next();
  if (in_turn && resend_ == Resend::kRequested) {
    resend_ = Resend::kNo;
    const wire::Header admitted = held_.front()->header;
    station_.depot.release(*held_.pop());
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
  Depot& depot = station_.depot;
  Message* copy = body.empty() ? nullptr : depot.make(depot.held, sizeof header + body.size());
  if (copy) {
    std::copy(body.begin(), body.end(), copy->buffer.begin() + sizeof header);
  } else {
    copy = &depot.make();
    copy->dropped = !body.empty();
  }
  copy->header = header;
  held_.insert_after(before, *copy);
  tallies_[Counter::kBatchesHeld].add(1);
}

void Inbox::advance() {
  stalled_ = false;
  while (resend_ == Resend::kNo && !held_.empty() && held_.front()->header.sequence == next()) {
    Message& batch = *held_.front();
    stalled_ = !admit(batch.header);
    if (stalled_) return;
    if (batch.dropped) {
      resend_ = Resend::kDue;
      return;
    }
    stalled_ = !apply(batch.header, body_of(batch));
    if (stalled_) return;
    station_.depot.release(*held_.pop());
  }
}

// What this has acquired stays acquired when a later step fails.
bool Inbox::admit(const wire::Header& header) {
  if (!at_least(exposure_.fences_passed(), header.fences)) return false;
  if ((header.flags & wire::kAwaitPost) && !handshake().exposed()) return false;
  const LockMode mode = requested_lock(header.flags);
  if (mode != LockMode::kNone && lock_ == LockMode::kNone && !acquire_lock(mode)) return false;
  return header.reply_bytes == 0 || reply_ || reserve_reply(sizeof header + header.reply_bytes);
}

bool Inbox::reserve_reply(uint64_t bytes) {
  Depot& depot = station_.depot;
  uint64_t& held = courier_.reply_bytes();
  if (!Depot::within_share(depot.replies, held, bytes)) return false;
  reply_ = depot.make(depot.replies, bytes);
  if (!reply_) return false;
  reply_->account = &held;
  held += reply_->buffer.size();
  return true;
}

bool Inbox::acquire_lock(LockMode mode) {
  Control& control = *exposure_.control;
  if (!attempt_.advance(control.lock, mode)) return false;
  if (mode == LockMode::kExclusive) control.writer.store(origin_, std::memory_order_relaxed);
  lock_ = mode;
  return true;
}

LockMode Inbox::awaits() const {
  return attempt_.waiting() && !held_.empty() ? requested_lock(held_.front()->header.flags)
                                              : LockMode::kNone;
}

// A neighbour that is stopped, or dead, may hold the atomicity lock. That must not block the
// worker.
bool Inbox::apply(const wire::Header& header, Bytes body) {
  Receipt& receipt = courier_.receipt;
  if (!body.empty() || reply_) {
    const Buffer fetched =
        reply_ ? reply_->buffer.subspan(sizeof header, header.reply_bytes) : Buffer{};
    if (!exposure_.control->atomicity.try_lock_spinning()) return false;
    const std::lock_guard guard(exposure_.control->atomicity, std::adopt_lock);
    const wire::Fault fault =
        wire::apply_batch(body, exposure_.regions, station_.fabric, fetched, check_failed_);
    if (fault != wire::Fault::kNone && !std::exchange(receipt.fault_unsent, true)) {
      receipt.fault = fault;
      ++receipt.faults;
    }
    tallies_[Counter::kBatchesApplied].add(1);
    ++station_.batches_applied;
  }
  receipt.applied = header.sequence;
  receipt.owed |= (header.flags & wire::kWantAck) || solicited_;
  if (solicited_ == header.sequence) solicited_.reset();
  if (reply_) {
    reply_->header.kind = wire::Kind::kReply;
    reply_->header.sequence = header.sequence;
    replies_.add(*std::exchange(reply_, nullptr));
  }
  take_endings(header.flags);
  return true;
}

void Inbox::take_endings(wire::Flags flags) {
  if ((flags & wire::kUnlock) && lock_ != LockMode::kNone) {
    exposure_.control->lock.release(std::exchange(lock_, LockMode::kNone));
  }
  if (flags & wire::kComplete) ++completes;
  if (flags & wire::kFence) ++fences;
}

void Inbox::take_solicitation(uint32_t sequence) {
  courier_.receipt.owed = true;  // an earlier solicitation may be waiting for what is applied
  if (at_least(sequence, solicited_.value_or(next()))) solicited_ = sequence;
}

void Inbox::answer() {
  while (Message* reply = replies_.pop()) {
    courier_.send(*reply);
    station_.depot.release(*reply);
  }
  if (resend_ == Resend::kDue) {
    resend_ = Resend::kRequested;
    courier_.send_notice(wire::Kind::kResend, next());
  }
  if (courier_.receipt.owed) courier_.send_notice(wire::Kind::kAck);
}

void Inbox::abandon() {
  if (reply_) replies_.add(*std::exchange(reply_, nullptr));
  for (MessageQueue* queue : {&held_, &replies_}) {
    while (Message* message = queue->pop()) station_.depot.release(*message);
  }
  stalled_ = false;
  resend_ = Resend::kNo;
}

}  // namespace sluice
