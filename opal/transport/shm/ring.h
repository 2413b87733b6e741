// A ring of slots in shared memory, with many writers and one reader.
//
// A writer draws a ticket by raising `tail`, fills the slot that the ticket names, and stamps it.
// The reader watches only the slot of its next ticket, so a poll costs the same for any number of
// writers, and a message moves only its own cache lines.
//
// A writer may stop or die between drawing and stamping. So when the reader finds that its next
// ticket is drawn but not stamped, it sets that slot aside and moves on. The slot stays the late
// writer's, and is read whenever its stamp comes. Until then the slot's tickets are void: whoever
// draws one draws again. Such a writer thus takes one slot out of use, and holds up nobody.
#pragma once

#include <array>
#include <atomic>
#include <bit>
#include <optional>

#include "opal/memory/mapping.h"

namespace sluice {

inline constexpr size_t kLinePair = 2 * kCacheLine;  // CPUs fetch lines in pairs

// All zeros is empty.
template <uint32_t kSlotCount, size_t kSlotBytes>
struct Ring {
  struct alignas(uint64_t) Stamp {
    uint32_t number;  // its ticket plus one
    uint16_t bytes;
    uint16_t tag;  // the writer's own
  };
  static_assert(kSlotCount <= 64 && std::atomic<Stamp>::is_always_lock_free);

  static constexpr uint32_t kSlots = kSlotCount;
  static constexpr size_t kRoom = kSlotBytes - sizeof(Stamp);

  struct alignas(kLinePair) Slot {
    std::atomic<Stamp> stamp;
    std::array<std::byte, kRoom> content;
  };

  static uint64_t bit_of(uint64_t ticket) { return uint64_t{1} << ticket % kSlots; }
  Slot& slot_of(uint64_t ticket) { return slots[ticket % kSlots]; }

  alignas(kLinePair) std::atomic<uint64_t> tail;  // the next ticket to draw
  // The reader has passed all tickets before `head`, so those before head + kSlots may be drawn.
  // As it passes one, it says in the slot's bit of `aside` whether the slot's next ticket is void.
  alignas(kLinePair) std::atomic<uint64_t> head;
  std::atomic<uint64_t> aside;
  std::array<Slot, kSlots> slots;
};

template <class Ring>
class RingWriter {
 public:
  explicit RingWriter(Ring& ring) : ring_(ring) {}

  // Empty if the ring is full.
  std::optional<uint64_t> draw() {
    for (uint64_t ticket = ring_.tail.load(std::memory_order_relaxed);;) {
      if (ticket >= head_ + Ring::kSlots) {
        head_ = ring_.head.load(std::memory_order_acquire);
        aside_ = ring_.aside.load(std::memory_order_acquire);
        if (ticket >= head_ + Ring::kSlots) return {};
      }
      // The ticket's bit was read before it was drawn, and so before the reader could change it.
      if (!ring_.tail.compare_exchange_weak(ticket, ticket + 1)) continue;
      if (!(aside_ & Ring::bit_of(ticket))) return ticket;
      ++ticket;
    }
  }
  std::byte* content(uint64_t ticket) const { return ring_.slot_of(ticket).content.data(); }
  void stamp(uint64_t ticket, size_t bytes, uint16_t tag = 0) {
    ring_.slot_of(ticket).stamp = {static_cast<uint32_t>(ticket + 1), static_cast<uint16_t>(bytes),
                                   tag};
  }

 private:
  Ring& ring_;
  uint64_t head_ = 0;  // both as last seen
  uint64_t aside_ = 0;
};

template <class Ring>
class RingReader {
 public:
  // Looking at `tail` takes its cache line from the writers, so only every so many empty polls do.
  static constexpr uint32_t kPollsPerLook = 64;

  explicit RingReader(Ring& ring) : ring_(ring) {}

  // Calls `take(content, tag)` for about `most` stamped slots, and returns how many. One that
  // claims more bytes than it has is dropped.
  template <class Take>
  unsigned collect(unsigned most, Take take) {
    // After an empty poll, looking for a second slot would delay the answer to the first.
    if (empty_polls_ > 0) most = 1;
    unsigned taken = 0;
    for (; taken < most && stamped(head_); ++taken) {
      read(head_, take);
      ring_.head.store(++head_, std::memory_order_release);
    }
    empty_polls_ = taken > 0 ? 0 : empty_polls_ + 1;
    if (aside_ != 0 || empty_polls_ == kPollsPerLook) [[unlikely]] {
      taken += collect_late(take);
    }
    return taken;
  }

  // Whether collect() will find nothing until a writer stamps another slot.
  bool drained() {
    pass_unstamped();
    for (uint64_t left = late_; left != 0; left &= left - 1) {
      if (stamped(late_tickets_[std::countr_zero(left)])) return false;
    }
    return ring_.tail == head_;
  }

 private:
  bool stamped(uint64_t ticket) const {
    const auto& slot = ring_.slot_of(ticket);
    __builtin_prefetch(&slot.content[kCacheLine]);  // where a lone accumulate ends
    return slot.stamp.load().number == static_cast<uint32_t>(ticket + 1);
  }

  template <class Take>
  void read(uint64_t ticket, Take& take) const {
    const auto& slot = ring_.slot_of(ticket);
    const auto stamp = slot.stamp.load();
    if (stamp.bytes > Ring::kRoom) return;
    // Without this, the header and the first records would each wait for the other core in turn.
    const size_t fetched_at_once = std::min<size_t>(stamp.bytes, 12 * kCacheLine);
    for (size_t at = kLinePair; at < fetched_at_once; at += kCacheLine) {
      __builtin_prefetch(&slot.content[at]);
    }
    take(Bytes(slot.content.data(), stamp.bytes), stamp.tag);
  }

  template <class Take>
  [[gnu::noinline]] unsigned collect_late(Take& take) {
    if (empty_polls_ == kPollsPerLook) {
      empty_polls_ = 1;
      pass_unstamped();
    } else if (aside_ & Ring::bit_of(head_)) {
      pass_unstamped();
    }
    unsigned taken = 0;
    for (uint64_t left = late_; left != 0; left &= left - 1) {
      const uint64_t ticket = late_tickets_[std::countr_zero(left)];
      if (!stamped(ticket)) continue;
      read(ticket, take);
      late_ &= ~Ring::bit_of(ticket);
      ++taken;
    }
    return taken;
  }

  void pass_unstamped() {
    for (uint32_t left = Ring::kSlots; left > 0 && ring_.tail > head_ && !stamped(head_); --left) {
      pass_one();
    }
  }

  // Passes a ticket that is void, or whose writer is late.
  void pass_one() {
    const uint64_t bit = Ring::bit_of(head_);
    if (!(aside_ & bit)) {
      late_ |= bit;
      late_tickets_[head_ % Ring::kSlots] = head_;
    }
    aside_ = (aside_ & ~bit) | (late_ & bit);
    ring_.aside.store(aside_, std::memory_order_release);
    ring_.head.store(++head_, std::memory_order_release);
  }

  Ring& ring_;
  uint64_t head_ = 0;  // its own copies of the two
  uint64_t aside_ = 0;
  uint64_t late_ = 0;  // the slots among `aside_` whose stamp has yet to come
  uint32_t empty_polls_ = 1;
  std::array<uint64_t, Ring::kSlots> late_tickets_{};
};

}  // namespace sluice
