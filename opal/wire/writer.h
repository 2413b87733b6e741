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
  // Makes the body fit to be read, and returns the message's bytes.
  uint32_t finish() const {
    close_group();
    return bytes();
  }
  void end() { *this = {}; }
  // The owner has a memory barrier between groups, and none within one.
  void end_group() { pattern_ = kNoPattern; }

  size_t room() const { return back_ - front_; }
  size_t reply_room() const { return reply_room_; }
  [[gnu::always_inline]] bool fits(OpKind kind, uint64_t bytes) const {
    const uint64_t fixed = sizeof(Group) + kOffsetBytes + (kind.fetches() ? sizeof(Delivery) : 0);
    return fixed + kind.operand_bytes(bytes) <= room() &&
           (!kind.fetches() || bytes <= reply_room());
  }

  // These return where the record's operands go. The caller has checked the room.
  [[gnu::always_inline]] std::byte* add(Pattern pattern, uint64_t offset) {
    return add_record(pattern, offset, pattern.kind.operand_bytes(pattern.block));
  }
  // A whole contiguous operation, which fits().
  [[gnu::always_inline]] void append(OpKind kind, uint64_t offset, const std::byte* operands,
                                     std::byte* results, uint64_t bytes) {
    std::byte* slot = add({kind, Form::kPlain, static_cast<uint32_t>(bytes)}, offset);
    if (kind.fetches()) expect(results, bytes);
    if (kind.has_operand()) copy_bytes(slot, operands, bytes);
    if (kind.action == Action::kCompareSwap) copy_bytes(slot + bytes, operands + bytes, bytes);
  }
  std::byte* add(OpKind kind, const Run& run, Form form = Form::kStrided);

  [[gnu::always_inline]] void expect(std::byte* into, uint32_t bytes) {
    back_ -= sizeof(Delivery);
    reply_room_ -= bytes;
    store(back_, Delivery{into, bytes, 1});
  }
  void expect(std::byte* base, const Run& run);

  // Appends a record that is no operation of the application's, and fetches `answer`.
  void ask(Form form, uint64_t offset, std::span<std::byte> answer);

  size_t capacity() const { return buffer_.size(); }
  uint32_t bytes() const { return front_ - buffer_.data(); }
  uint32_t reply_bytes() const { return reply_limit_ - reply_room_; }
  // The records that add() wrote from a pattern, each of which is an operation in itself.
  uint32_t whole_operations() const { return records_ - parts_; }
  bool has(Action action) const { return (actions_ >> static_cast<int>(action) & 1) != 0; }
  Bytes deliveries() const { return {back_, buffer_.data() + buffer_.size()}; }

  struct Lone {
    OpKind kind;
    uint64_t offset;
    uint64_t bytes;
    std::byte* operands;  // in the batch
    std::byte* results;   // the application's

    // Of a put or get.
    std::span<std::byte> local() const { return {kind.fetches() ? results : operands, bytes}; }
  };
  // Some record is only a piece of its operation.
  void note_piece() { has_piece_ = true; }
  // The batch's record if it has only one, and that is a whole operation, contiguous on all sides.
  std::optional<Lone> lone() const;

 private:
  static constexpr uint64_t kNoPattern = ~uint64_t{0};
  // A local peer that read the buffer's last batch in place still has its lines.
  static constexpr size_t kPrefetchBytes = 512;

  [[gnu::always_inline]] void close_group() const {
    if (group_) store(group_ + offsetof(Group, records), records_ - before_group_);
  }
  [[gnu::always_inline]] std::byte* add_record(Pattern pattern, uint64_t offset, size_t rest) {
    std::byte* record = front_;
    const uint64_t word = pattern.word();
    if (word != pattern_) [[unlikely]] {
      close_group();
      pattern_ = word;
      actions_ |= 1 << static_cast<int>(pattern.kind.action);
      group_ = record;
      before_group_ = records_;
      store(record, word);
      record += sizeof(Group);
    }
    ++records_;
    prefetch_for_writing<kPrefetchBytes>(record);
    front_ = record + kOffsetBytes + rest;
    store(record, offset);
    return record + kOffsetBytes;
  }

  std::byte* front_ = nullptr;
  std::byte* back_ = nullptr;
  uint64_t pattern_ = kNoPattern;  // of the last group
  std::byte* group_ = nullptr;     // whose count is written when it closes
  uint32_t records_ = 0;
  uint32_t before_group_ = 0;
  uint32_t parts_ = 0;
  uint32_t reply_room_ = 0;
  uint32_t reply_limit_ = 0;
  uint8_t actions_ = 0;  // a bit for each
  bool has_piece_ = false;
  std::span<std::byte> buffer_;
};

// Copies a reply's body to where the deliveries say. It has exactly the bytes they expect.
void deliver(Bytes deliveries, const std::byte* fetched);

}  // namespace sluice::wire
