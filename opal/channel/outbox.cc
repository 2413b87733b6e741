#include "opal/channel/outbox.h"

#include <algorithm>
#include <bit>

namespace sluice {

Outbox::Outbox(Depot& depot, Courier& courier, const Exposure& exposure, Tallies& tallies)
    : depot_(depot),
      courier_(courier),
      exposure_(exposure),
      tallies_(tallies),
      limits_{exposure.terms.batch_bytes, exposure.terms.batch_bytes},
      sealed_(exposure.terms.first_sequence),
      asked_(sealed_),
      gated_(sealed_),
      borrower_(sealed_),
      acknowledged_(sealed_),
      retired_(sealed_) {}

void Outbox::limit_batches(BatchLimits limits) {
  limits_ = {std::min(limits_.usual, limits.usual), std::min(limits_.longest, limits.longest)};
}

Outbox::Room Outbox::make_room(Need need) {
  if (open_) {
    if (writer.reply_room() >= need.least_reply) {
      if (writer.room() < need.wanted) grow(need.wanted - writer.room());
      if (writer.room() >= need.least) return Room::kReady;
    }
    seal(0);
  }
  // The credit is taken now, so that an open batch can always leave.
  if (in_flight() >= exposure_.terms.credits) return Room::kNoCredit;
  return open_batch(need);
}

// Batches that may be stuck at a gate get half the pool, so they cannot hold up other channels.
Buffer Outbox::take_buffer(size_t bytes) {
  Pool& pool = depot_.outgoing;
  if (pool.in_use() + std::bit_ceil(bytes) > pool.capacity() / 2 && !cleared()) return {};
  if (!Depot::within_share(pool, held_bytes_, bytes)) return {};
  const Buffer buffer = depot_.take(pool, bytes);
  held_bytes_ += buffer.size();
  return buffer;
}

Buffer Outbox::usable(Buffer buffer) const {
  return buffer.first(std::min<size_t>(buffer.size(), batch_bytes_));
}

void Outbox::grow(size_t more) {
  const size_t limit = batch_bytes_;
  if (writer.capacity() == limit) return;
  const Buffer larger = take_buffer(std::min(limit, writer.capacity() + more));
  if (larger.empty()) return;
  writer.move_to(usable(larger));
  held_bytes_ -= open_->buffer.size();
  depot_.outgoing.give(std::exchange(open_->buffer, larger));
}

Outbox::Room Outbox::open_batch(Need need) {
  batch_bytes_ = limits_.for_need(need);
  size_t bytes = std::clamp<size_t>(std::max(last_size_, sizeof(wire::Header) + need.wanted),
                                    Pool::kSmallest, batch_bytes_);
  Buffer buffer = take_buffer(bytes);
  while (buffer.empty() && bytes > Pool::kSmallest) {
    bytes = std::bit_ceil(bytes) / 2;
    buffer = take_buffer(bytes);
  }
  if (buffer.empty()) {
    seek_clearance();
    return Room::kNoBuffer;
  }
  open_ = &depot_.make();
  open_->pool = &depot_.outgoing;
  open_->account = &held_bytes_;
  open_->buffer = buffer;
  writer.begin(usable(buffer), batch_bytes_ - sizeof(wire::Header));
  return Room::kReady;
}

void Outbox::borrow(Bytes operands) {
  open_->loan = operands;
  any_loan_ = true;
}

void Outbox::copy_loans() {
  for (Message* batch = sent_.front(); batch; batch = MessageQueue::next(*batch)) {
    if (batch->loan.empty()) continue;
    if (batch->holders == 1) {
      const Bytes loan = std::exchange(batch->loan, {});
      std::ranges::copy(loan, batch->buffer.data() + batch->bytes - loan.size());
    } else if (at_least(batch->header.sequence, borrower_)) {
      borrower_ = batch->header.sequence;
    }
  }
  if (!at_least(asked_, borrower_)) solicit();
}

void Outbox::seal(wire::Flags flags) {
  const Terms& terms = exposure_.terms;
  Message& batch = open_ ? *open_ : depot_.make();
  wire::Header& header = batch.header;
  header.sequence = ++sealed_;
  if (open_) {
    batch.bytes = writer.finish();
    batch.deliveries = writer.deliveries();
    header.reply_bytes = writer.reply_bytes();
    last_size_ = writer.capacity() - writer.room();
    tallies_[Counter::kBatchesSent].add(1);
    tallies_[Counter::kBatchBytesSent].add(batch.bytes);
    tallies_[Counter::kBatchBytesOffered].add(batch_bytes_);
    withdraw();
  }
  if (clearance_unsent() || (flags & (wire::kComplete | wire::kFence))) gated_ = sealed_;
  if (header.reply_bytes > 0) borrower_ = sealed_;
  // Two acknowledgements for each round of credits keep a stream flowing.
  if (header.reply_bytes > 0 || sealed_ - asked_ >= terms.credits / 2 ||
      in_flight() >= terms.credits) {
    flags |= wire::kWantAck;
  }
  if (flags & wire::kWantAck) asked_ = sealed_;
  header.flags = flags | std::exchange(gates_, 0);
  header.fences = fences_ = exposure_.fences_passed();
  sent_.add(batch);
  courier_.send(batch);
}

Message& Outbox::withdraw() {
  operations_ += writer.whole_operations();
  writer.end();
  return *std::exchange(open_, nullptr);
}

void Outbox::solicit() {
  if (unsolicited()) courier_.send_notice(wire::Kind::kSolicit, asked_ = sealed_);
}

void Outbox::seek_clearance() {
  if (clearance_unsent()) {
    seal(wire::kWantAck);
  } else if (!at_least(asked_, gated_)) {
    solicit();
  }
}

void Outbox::acknowledge(uint32_t applied) {
  if (!at_least(applied, acknowledged_) || !at_least(sealed_, applied)) return;
  acknowledged_ = applied;
  retire();
}

Message* Outbox::find(uint32_t sequence) const {
  Message* batch = sent_.front();
  while (batch && batch->header.sequence != sequence) batch = MessageQueue::next(*batch);
  return batch;
}

void Outbox::take_reply(uint32_t sequence, Bytes fetched) {
  Message* batch = find(sequence);
  if (!batch || fetched.size() != batch->header.reply_bytes) return;
  wire::deliver(std::exchange(batch->deliveries, {}), fetched.data());
}

void Outbox::resend(uint32_t sequence) {
  if (Message* batch = find(sequence)) {
    tallies_[Counter::kBatchesResent].add(1);
    courier_.send_again(*batch);
  }
}

void Outbox::retire() {
  uint32_t last = retired();
  while (last != acknowledged_ && !sent_.empty() && sent_.front()->deliveries.empty()) {
    depot_.release(*sent_.pop());
    ++last;
  }
  for (uint32_t* mark : {&asked_, &gated_, &borrower_}) {
    if (at_least(last, *mark)) *mark = last;
  }
  retired_.store(last, std::memory_order_release);
}

void Outbox::abandon() {
  if (open_) {
    depot_.release(withdraw());
    ++sealed_;  // so that a flush still finds it outstanding
  }
  while (Message* batch = sent_.pop()) {
    if (!batch->in_place) depot_.release(*batch);
  }
}

}  // namespace sluice
