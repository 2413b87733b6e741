// The origin's half of a channel: the open batch, sequence numbers and credits.
//
// A batch is kept until it is acknowledged and its reply delivered. Then it retires, in order, and
// returns its credit.
#pragma once

#include "opal/channel/sender.h"
#include "opal/wire/writer.h"

namespace sluice {

// The room that the next record needs: it can be cut down to `least`.
struct Need {
  size_t least;
  size_t wanted;
  size_t least_reply;
};

class Outbox {
 public:
  enum class Room : uint8_t { kReady, kNoCredit, kNoBuffer };

  Outbox(BufferPools& pools, Sender& sender, const WindowState& state, Tallies& tallies);

  // Before the first batch.
  void limit_batches(uint32_t bytes) { batch_bytes_ = std::min(batch_bytes_, bytes); }

  // Likewise. The batches of this channel hold only accumulates, and are applied to that rank's
  // memory as they are sealed. One that finds the rank's atomicity lock held waits for
  // apply_sealed().
  void apply_in_place(const LocalRank& target);
  void apply_sealed();
  bool blocked() const { return in_place_ && !sent_.empty(); }

  // Grows the open batch, or sends it and opens another.
  Room make_room(Need need);

  bool has_room(Need need) const {
    return writer_.room() >= need.least && writer_.reply_room() >= need.least_reply;
  }

  // For an operation that went some other way than Writer::append.
  void count_operation() { ++operations_; }
  void count_aged() { tallies_[Counter::kBatchesAged].add(1); }
  // How many operations there have been since this was last called.
  uint64_t take_operation_count() {
    const uint64_t open = writer_.whole_operations();
    return std::exchange(operations_, -open) + open;
  }

  // Whether `bytes` of operands may be sent from the application's buffer. Not before the epoch is
  // granted, as they could wait at the owner for long.
  bool may_zero_copy(uint64_t bytes) const {
    return bytes >= sender_.least_zero_copy() && granted();
  }
  // These stand in for the operands of the last record, which is unfilled. A seal follows at once.
  void set_payload(Bytes operands);
  // Fills in the batches that may be asked for again. last_with_user_buffer() covers those that the
  // transport is still reading.
  void release_payloads() {
    if (std::exchange(any_payload_, false)) [[unlikely]] {
      copy_payloads();
    }
  }

  // The next batch asks for the epoch. It waits at its owner for the grant, and so do all after it.
  void open_epoch(wire::Flags flags) { open_flags_ |= flags; }
  // The epoch that has not been asked for yet ends without a message.
  void cancel_epoch() { open_flags_ = 0; }
  // The grant of that epoch will not count as news, as the caller has noted that already.
  void discount_grant() { grant_is_old_news_ = true; }
  // Sends the open batch, or else one without records. The latter needs no credit.
  void seal(wire::Flags flags);
  // Makes sure that an acknowledgement of everything sent is on its way.
  void request_ack();
  // Sends a batch that is filled already, and takes over the hold on it. False without a credit.
  bool forward(Message& batch);
  // Hands over the open batch unsent, for its one record to go another way.
  Message& withdraw();

  void acknowledge(uint32_t applied);
  void take_reply(uint32_t sequence, Bytes fetched);
  void resend(uint32_t sequence);
  // The peer is given up: returns the buffers. Nothing retires any more.
  void abandon();

  bool open() const { return open_ != nullptr; }
  bool open_unsent() const { return open_flags_ != 0; }
  // Whether the target is known to have granted every epoch that we opened, and seen every close.
  bool granted() const { return !grant_unrequested() && at_least(retired(), last_grant_); }
  // Sends what it takes for granted() to become true.
  void request_grant();
  bool ack_unrequested() const { return !at_least(asked_, sealed_); }

  uint32_t sealed() const { return sealed_; }
  uint32_t in_flight() const { return sealed_ - retired(); }
  // The last batch, open or sealed, that has a buffer of the application's until it retires.
  uint32_t last_with_user_buffer() const {
    return writer_.reply_bytes() > 0 ? sealed_ + 1 : user_buffer_;
  }
  uint32_t last_sealed_with_user_buffer() const { return user_buffer_; }
  // These need no lock.
  const std::atomic<uint32_t>& retired_count() const { return retired_; }
  uint32_t retired() const { return retired_.load(std::memory_order_acquire); }

  wire::Writer& writer() { return writer_; }
  std::optional<wire::Writer::Lone> lone() const { return writer_.lone(); }
  uint32_t reply_limit() const;

 private:
  bool grant_unrequested() const { return open_flags_ != 0 || phase_ != state_.phase(); }
  Buffer take_buffer(size_t bytes);
  Buffer usable(Buffer buffer) const;
  void grow(size_t more);
  Room open_batch(Need need);
  Message* find(uint32_t sequence) const;
  void copy_payloads();
  void retire();

  wire::Writer writer_;
  BufferPools& pools_;
  Sender& sender_;
  const WindowState& state_;
  Tallies& tallies_;
  uint32_t batch_bytes_;  // the most bytes in a batch
  std::unique_ptr<LocalRank> in_place_;
  Message* open_ = nullptr;
  MessageQueue sent_;
  uint64_t held_bytes_ = 0;  // what this channel holds of the pool
  size_t last_size_ = 0;     // the next batch starts as large as the last one became
  uint64_t operations_ = 0;  // less those that the writer counts, so it may wrap
  wire::Flags open_flags_ = 0;
  bool grant_is_old_news_ = false;
  bool any_payload_ = false;  // since release_payloads()
  uint32_t phase_ = 0;        // as the last batch said

  // Sequence numbers. None lags behind `retired_`, so none is ever half a wrap away.
  uint32_t sealed_;       // the last batch that was sent
  uint32_t asked_;        // the last whose acknowledgement was requested
  uint32_t last_grant_;   // the last that opened or closed an epoch
  uint32_t user_buffer_;  // the last that uses a buffer of the application's
  uint32_t acknowledged_;
  std::atomic<uint32_t> retired_;
};

}  // namespace sluice
