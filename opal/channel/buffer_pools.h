// One worker's messages and its share of the buffer budget.
#pragma once

#include <bit>
#include <deque>

#include "opal/memory/pool.h"
#include "opal/stats/counters.h"
#include "opal/transport/transport.h"
#include "opal/wire/format.h"

namespace sluice {

class Sender;

// A message owns its buffer. Its holders own the message, and the last to release it returns both.
struct Message final : Completion {
  void completed(bool succeeded) override;

  wire::Header header{};
  Pool* pool = nullptr;
  uint64_t* account = nullptr;  // the bytes that its peer holds of the pool, if those are counted
  Buffer buffer;  // starts with room for the header; empty when the header is all there is
  uint32_t bytes = sizeof(wire::Header);
  uint32_t holders = 1;  // its maker, and each send that has not ended
  Bytes payload;     // the application's memory, which stands in for the last bytes of the message
  Bytes deliveries;  // not empty while a reply is due
  bool dropped = false;      // a held batch whose body there was no room for
  bool brings_news = false;  // by its end: a grant, or the result of an atomic
  bool writes = false;
  std::shared_ptr<void> owner;  // of a buffer that is from no pool
  Sender* sender = nullptr;
  Link<Message> link;
};

using MessageQueue = List<Message, &Message::link>;

// Three pools, so that no kind of buffer can starve another: replies never wait for batches, and
// batches that are held for an epoch never delay a reply.
class BufferPools {
 public:
  // The largest batch that a budget can serve. Each pool holds two of those, if it holds 512 bytes.
  static uint64_t largest_batch(uint64_t budget);

  BufferPools(uint64_t budget, uint64_t batch_bytes);

  Message& make() { return recycled_.empty() ? messages_.emplace_back() : reuse(); }
  // Null when the pool has no room.
  Message* make(Pool& pool, uint64_t bytes);
  Buffer take(Pool& pool, uint64_t bytes);
  // Whether a peer that holds so much of the pool may have `bytes` more. It may hold no more than
  // it leaves free, or else a single buffer, so that one that has stopped holds up no other.
  static bool within_share(const Pool& pool, uint64_t held, uint64_t bytes) {
    return held == 0 || held + 2 * std::bit_ceil(bytes) + pool.in_use() <= pool.capacity();
  }
  void release(Message& message);

  // Routed batches are sorted on the heap, and that counts against the pool of held batches. One is
  // always let in, as the held ones may wait for ever.
  bool may_sort(uint64_t bytes) const { return sorting_ == 0 || has_room_to_hold(bytes); }
  bool has_room_to_hold(uint64_t bytes) const {
    return sorting_ + held.in_use() + bytes <= held.capacity();
  }
  void begin_sorting(uint64_t bytes);
  void end_sorting(uint64_t bytes) { sorting_ -= bytes; }

  uint64_t in_use() const {
    return outgoing.in_use() + replies.in_use() + held.in_use() + sorting_;
  }
  uint64_t peak() const { return peak_.read(); }

  Pool outgoing;
  Pool replies;
  Pool held;

 private:
  Message& reuse();
  void note_peak();

  std::deque<Message> messages_;
  MessageQueue recycled_;
  uint64_t sorting_ = 0;
  Tally peak_;
};

}  // namespace sluice
