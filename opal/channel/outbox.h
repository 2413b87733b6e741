// The origin's half of a channel: the open batch, sequence numbers and credits.
//
// A batch is kept until it is acknowledged and its reply delivered. Then it retires, in order, and
// returns its credit.
#pragma once

#include "opal/base/biased_lock.h"
#include "opal/channel/courier.h"
#include "opal/wire/writer.h"

namespace sluice {

// The room that the next record needs: it can be cut down to `least`.
struct Need {
  size_t least;
  size_t wanted;
  size_t least_reply;
  size_t wanted_reply = least_reply;
};

// The most bytes in a batch. Only a record that would overflow a usual batch gets a longer one.
struct BatchLimits {
  uint32_t usual;
  uint32_t longest;

  uint32_t for_need(Need need) const {
    return std::max(need.wanted, need.wanted_reply) > usual - sizeof(wire::Header) ? longest
                                                                                   : usual;
  }
};

class Outbox {
 public:
  enum class Room : uint8_t { kReady, kNoCredit, kNoBuffer };

  Outbox(Depot& depot, Courier& courier, const Exposure& exposure, Tallies& tallies);

  // Before the first batch.
  void limit_batches(BatchLimits limits);

  // Grows the open batch, or sends it and opens another.
  Room make_room(Need need);

  // One contiguous record, for which the writer has room. `copy` moves `bytes` of operands.
  template <class Copy>
  [[gnu::always_inline]] void append(Effect effect, uint64_t offset, const std::byte* operands,
                                     std::byte* results, uint32_t bytes, Copy copy) {
    std::byte* slot = writer.add({effect, wire::Form::kPlain, bytes}, offset);
    if (effect.fetches()) writer.expect(results, bytes);
    if (effect.has_operand()) copy(slot, operands, bytes);
    if (effect.action == Action::kCompareSwap) copy(slot + bytes, operands + bytes, bytes);
  }

  // For an operation that went some other way than append().
  void count_operation() { ++operations_; }
  // How many there have been since this was last called.
  uint64_t take_operation_count() {
    const uint64_t open = writer.whole_operations();
    return std::exchange(operations_, -open) + open;
  }

  // Whether `bytes` of operands may be sent from the application's buffer. Not towards a gate, at
  // which they could wait for long.
  bool may_borrow(uint64_t bytes) const { return bytes >= courier_.least_loan() && cleared(); }
  // These stand in for the operands of the last record, which is unfilled. A seal follows at once.
  void borrow(Bytes operands);
  // Fills in the batches that may be asked for again. last_borrower() covers those that the fabric
  // is still reading.
  void end_loans() {
    if (std::exchange(any_loan_, false)) [[unlikely]] {
      copy_loans();
    }
  }

  // The next batch waits at these gates, and so do all after it.
  void gate(wire::Flags gates) { gates_ |= gates; }
  // Sends the open batch, or else one without records. The latter needs no credit.
  void seal(wire::Flags flags);
  // Makes sure that an acknowledgement of everything sent is on its way.
  void solicit();
  // Hands over the open batch unsent, for its one record to go by RDMA.
  Message& withdraw();

  void acknowledge(uint32_t applied);
  void take_reply(uint32_t sequence, Bytes fetched);
  void resend(uint32_t sequence);
  // The peer is given up: returns the buffers, but for those that it could still read. Nothing
  // retires any more.
  void abandon();

  bool open() const { return open_ != nullptr; }
  bool gate_unsent() const { return gates_ != 0; }
  // Whether the target is known to be past every gate and ending of ours.
  bool cleared() const { return !clearance_unsent() && at_least(retired(), gated_); }
  // Sends what it takes for cleared() to become true.
  void seek_clearance();
  bool unsolicited() const { return !at_least(asked_, sealed_); }

  uint32_t sealed() const { return sealed_; }
  uint32_t in_flight() const { return sealed_ - retired(); }
  // The last batch, open or sealed, that has a buffer of the application's until it retires.
  uint32_t last_borrower() const { return writer.reply_bytes() > 0 ? sealed_ + 1 : borrower_; }
  // Needs no lock.
  uint32_t retired() const { return retired_.load(std::memory_order_acquire); }

  // Where application threads never call at once, they may append holding only this lock.
  BiasedLock appending;
  wire::Writer writer;

 private:
  bool clearance_unsent() const { return gates_ != 0 || fences_ != exposure_.fences_passed(); }
  Buffer take_buffer(size_t bytes);
  Buffer usable(Buffer buffer) const;
  void grow(size_t more);
  Room open_batch(Need need);
  Message* find(uint32_t sequence) const;
  void copy_loans();
  void retire();

  Depot& depot_;
  Courier& courier_;
  const Exposure& exposure_;
  Tallies& tallies_;
  BatchLimits limits_;
  uint32_t batch_bytes_ = 0;  // the limit of the open batch
  Message* open_ = nullptr;
  MessageQueue sent_;
  uint64_t held_bytes_ = 0;  // of the pool
  size_t last_size_ = 0;     // the next batch starts as large as the last one became
  uint64_t operations_ = 0;  // less those that the writer counts, so it may wrap
  wire::Flags gates_ = 0;
  bool any_loan_ = false;  // since end_loans()
  uint32_t fences_ = 0;    // as the last batch said

  // Sequence numbers: the last batch that is so. None lags behind `retired_`, so none is ever
  // half a wrap away.
  uint32_t sealed_;
  uint32_t asked_;
  uint32_t gated_;
  uint32_t borrower_;
  uint32_t acknowledged_;
  std::atomic<uint32_t> retired_;
};

}  // namespace sluice
