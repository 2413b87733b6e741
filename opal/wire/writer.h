// Fills one batch. Records grow up from the front of its buffer, and from the back grow the
// deliveries: the origin's own notes of where fetched bytes go, which never travel.
#pragma once

#include <optional>

#include "opal/memory/layout.h"
#include "opal/wire/format.h"

namespace sluice::wire {

// Followed, downward, by a 64-bit stride if there is more than one block.
struct Delivery {
  std::byte* into;
  uint32_t block;
  uint32_t blocks;
};
inline constexpr size_t kLongestDelivery = sizeof(Delivery) + sizeof(int64_t);

class Writer {
 public:
  // `reply_limit` bounds the fetched bytes. A writer without a buffer has room for nothing.
  void begin(std::span<std::byte> buffer, uint32_t reply_limit);
  void move_to(std::span<std::byte> larger);
  void end() { *this = {}; }

  size_t room() const { return back_ - front_; }
  size_t reply_room() const { return reply_limit_ - reply_bytes_; }
  bool fits(Effect effect, uint64_t bytes) const {
    const uint64_t fixed = sizeof(Group) + kOffsetBytes + (effect.fetches() ? sizeof(Delivery) : 0);
    return fixed + effect.operand_bytes(bytes) <= room() &&
           (!effect.fetches() || bytes <= reply_room());
  }

  // These return where the record's operands go. The caller has checked the room.
  [[gnu::always_inline]] std::byte* add(Pattern pattern, uint64_t offset) {
    return add_record(pattern, offset, pattern.effect.operand_bytes(pattern.block));
  }
  std::byte* add(Effect effect, const Run& run, Form form = Form::kStrided);

  [[gnu::always_inline]] void expect(std::byte* into, uint32_t bytes) {
    back_ -= sizeof(Delivery);
    reply_bytes_ += bytes;
    store(back_, Delivery{into, bytes, 1});
  }
  void expect(std::byte* base, const Run& run);

  size_t capacity() const { return buffer_.size(); }
  uint32_t bytes() const { return front_ - buffer_.data(); }
  uint32_t reply_bytes() const { return reply_bytes_; }
  Bytes deliveries() const { return {back_, buffer_.data() + buffer_.size()}; }

  struct Lone {
    Action action;
    uint64_t offset;
    std::span<std::byte> local;  // the operands in the batch, or the application's result buffer
  };
  // The batch's record if it has only one, and that is a contiguous put or get.
  std::optional<Lone> lone_copy() const;

 private:
  static constexpr uint64_t kNoPattern = ~uint64_t{0};

  [[gnu::always_inline]] std::byte* add_record(Pattern pattern, uint64_t offset, size_t rest) {
    std::byte* record = front_;
    const uint64_t word = pattern.word();
    if (word == pattern_) [[likely]] {
      store(records_, load<uint32_t>(records_) + 1);
    } else {
      pattern_ = word;
      records_ = record + offsetof(Group, records);
      store(record, Group{word, 1});
      record += sizeof(Group);
    }
    front_ = record + kOffsetBytes + rest;
    store(record, offset);
    return record + kOffsetBytes;
  }

  std::byte* front_ = nullptr;
  std::byte* back_ = nullptr;
  uint64_t pattern_ = kNoPattern;  // of the last group
  std::byte* records_ = nullptr;   // that group's count
  uint32_t reply_bytes_ = 0;
  uint32_t reply_limit_ = 0;
  std::span<std::byte> buffer_;
};

// Copies a reply's body to where the deliveries say. It has exactly the bytes they expect.
void deliver(Bytes deliveries, const std::byte* fetched);

}  // namespace sluice::wire
