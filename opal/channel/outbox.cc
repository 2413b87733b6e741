#include "opal/channel/outbox.h"

#include <algorithm>
#include <bit>
#include <mutex>

#include "opal/wire/reader.h"

namespace sluice {

Outbox::Outbox(BufferPools& pools, Sender& sender, const WindowState& state, Tallies& tallies)
    : pools_(pools),
      sender_(sender),
      state_(state),
      tallies_(tallies),
      batch_bytes_(state.config.batch_bytes),
      sealed_(state.config.first_sequence),
      asked_(sealed_),
      last_grant_(sealed_),
      user_buffer_(sealed_),
      acknowledged_(sealed_),
      retired_(sealed_) {}

Outbox::Room Outbox::make_room(Need need) {
  if (open_) {
    if (writer_.reply_room() >= need.least_reply) {
      if (writer_.room() < need.wanted) grow(need.wanted - writer_.room());
      if (writer_.room() >= need.least) return Room::kReady;
    }
    seal(0);
  }
  // The credit is taken now, so that an open batch can always leave.
  if (in_flight() >= state_.config.credits) return Room::kNoCredit;
  return open_batch(need);
}

// Batches that may wait for a grant get half the pool, so they cannot hold up other channels.
Buffer Outbox::take_buffer(size_t bytes) {
  Pool& pool = pools_.outgoing;
  if (pool.in_use() + std::bit_ceil(bytes) > pool.capacity() / 2 && !granted()) return {};
  if (!BufferPools::within_share(pool, held_bytes_, bytes)) return {};
  const Buffer buffer = pools_.take(pool, bytes);
  held_bytes_ += buffer.size();
  return buffer;
}

Buffer Outbox::usable(Buffer buffer) const {
  return buffer.first(std::min<size_t>(buffer.size(), batch_bytes_));
}

void Outbox::grow(size_t more) {
  const size_t limit = batch_bytes_;
  if (writer_.capacity() == limit) return;
  const Buffer larger = take_buffer(std::min(limit, writer_.capacity() + more));
  if (larger.empty()) return;
  writer_.move_to(usable(larger));
  held_bytes_ -= open_->buffer.size();
  pools_.outgoing.give(std::exchange(open_->buffer, larger));
}

// The reply to a forwarded part must have room for its status.
uint32_t Outbox::reply_limit() const {
  const bool routed = sender_.kind() == wire::ChannelKind::kRouted;
  return batch_bytes_ - sizeof(wire::Header) - (routed ? sizeof(wire::Status) : 0);
}

Outbox::Room Outbox::open_batch(Need need) {
  size_t bytes = std::clamp<size_t>(std::max(last_size_, sizeof(wire::Header) + need.wanted),
                                    Pool::kSmallest, batch_bytes_);
  Buffer buffer = take_buffer(bytes);
  while (buffer.empty() && bytes > Pool::kSmallest) {
    bytes = std::bit_ceil(bytes) / 2;
    buffer = take_buffer(bytes);
  }
  if (buffer.empty()) {
    request_grant();
    return Room::kNoBuffer;
  }
  open_ = &pools_.make();
  open_->pool = &pools_.outgoing;
  open_->account = &held_bytes_;
  open_->buffer = buffer;
  writer_.begin(usable(buffer), reply_limit());
  return Room::kReady;
}

void Outbox::set_payload(Bytes operands) {
  open_->payload = operands;
  any_payload_ = true;
}

void Outbox::copy_payloads() {
  for (Message* batch = sent_.front(); batch; batch = MessageQueue::next(*batch)) {
    if (batch->payload.empty()) continue;
    if (batch->holders == 1) {
      const Bytes payload = std::exchange(batch->payload, {});
      std::copy(payload.begin(), payload.end(),
                batch->buffer.data() + batch->bytes - payload.size());
    } else if (at_least(batch->header.sequence, user_buffer_)) {
      user_buffer_ = batch->header.sequence;
    }
  }
  if (!at_least(asked_, user_buffer_)) request_ack();
}

void Outbox::seal(wire::Flags flags) {
  const ChannelConfig& config = state_.config;
  Message& batch = open_ ? *open_ : pools_.make();
  wire::Header& header = batch.header;
  header.sequence = ++sealed_;
  if (open_) {
    batch.bytes = writer_.finish();
    batch.deliveries = writer_.deliveries();
    header.reply_bytes = writer_.reply_bytes();
    batch.brings_news = writer_.has(Action::kFetchAccumulate) || writer_.has(Action::kCompareSwap);
    batch.writes = writer_.has(Action::kPut) || writer_.has(Action::kAccumulate);
    last_size_ = writer_.capacity() - writer_.room();
    tallies_[in_place_ ? Counter::kBatchesMapped : Counter::kBatchesSent].add(1);
    if (!in_place_) {
      tallies_[Counter::kBatchBytesSent].add(batch.bytes);
      tallies_[Counter::kBatchBytesOffered].add(batch_bytes_);
    }
    withdraw();
  }
  if (grant_unrequested() || (flags & wire::kCloseFlags)) last_grant_ = sealed_;
  if (header.reply_bytes > 0) user_buffer_ = sealed_;
  // Two acknowledgements for each round of credits keep a stream flowing.
  if (in_place_ || header.reply_bytes > 0 || sealed_ - asked_ >= config.credits / 2 ||
      in_flight() >= config.credits) {
    flags |= wire::kWantAck;
  }
  if (flags & wire::kWantAck) asked_ = sealed_;
  batch.brings_news |= open_flags_ != 0 && !std::exchange(grant_is_old_news_, false);
  header.flags = flags | std::exchange(open_flags_, 0);
  header.phase = phase_ = state_.phase();
  sent_.add(batch);
  in_place_ ? apply_sealed() : sender_.send(batch);
}

void Outbox::apply_in_place(const LocalRank& target) {
  constexpr uint32_t kBytes = 4096;  // which keeps each hold of the lock to a few microseconds
  in_place_ = std::make_unique<LocalRank>(target);
  limit_batches(kBytes);
}

// The origin has checked the records, so none is refused.
void Outbox::apply_sealed() {
  while (blocked() && in_place_->control->atomicity.try_lock()) {
    const Message& batch = *sent_.front();
    if (const std::lock_guard guard(in_place_->control->atomicity, std::adopt_lock);
        !batch.buffer.empty()) {
      Regions memory = Regions::of_local_peer(in_place_->memory);
      wire::ReaderState reader;
      wire::apply_batch(batch.buffer.first(batch.bytes).subspan(sizeof(wire::Header)), memory, {},
                        reader);
    }
    acknowledge(batch.header.sequence);
  }
}

bool Outbox::forward(Message& batch) {
  if (in_flight() >= state_.config.credits) return false;
  batch.header.sequence = asked_ = ++sealed_;
  tallies_[Counter::kBatchesForwarded].add(1);
  sent_.add(batch);
  sender_.send(batch);
  return true;
}

Message& Outbox::withdraw() {
  operations_ += writer_.whole_operations();
  writer_.end();
  return *std::exchange(open_, nullptr);
}

void Outbox::request_ack() {
  if (ack_unrequested()) sender_.send_notice(wire::Kind::kAckRequest, asked_ = sealed_);
}

void Outbox::request_grant() {
  if (grant_unrequested()) {
    seal(wire::kWantAck);
  } else if (!at_least(asked_, last_grant_)) {
    request_ack();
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
    sender_.send_again(*batch);
  }
}

void Outbox::retire() {
  uint32_t last = retired();
  while (last != acknowledged_ && !sent_.empty() && sent_.front()->deliveries.empty()) {
    Message& batch = *sent_.pop();
    if (state_.news && batch.brings_news) state_.news->note();
    if (state_.news && batch.writes) state_.news->note_write(state_.own_memory);
    pools_.release(batch);
    ++last;
  }
  for (uint32_t* mark : {&asked_, &last_grant_, &user_buffer_}) {
    if (at_least(last, *mark)) *mark = last;
  }
  retired_.store(last, std::memory_order_release);
}

void Outbox::abandon() {
  if (open_) {
    pools_.release(withdraw());
    ++sealed_;  // so that a flush still finds it outstanding
  }
  while (Message* batch = sent_.pop()) pools_.release(*batch);
}

}  // namespace sluice
