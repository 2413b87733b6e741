// The passive-target lock of one rank's memory. On-host lockers and remote requests share it.
#pragma once

#include <atomic>

#include "opal/base/values.h"

namespace sluice::rma {

enum class LockMode : uint8_t { kNone, kShared, kExclusive };

// Writers queue by ticket, and take turns with readers: a reader lets the next writer go first, and
// goes in before the one after that. All zeros is free.
class LockWord {
 public:
  // One request. Once it has been tried it must be tried until it is granted.
  class Attempt {
   public:
    bool advance(LockWord& word, LockMode mode) {
      return mode == LockMode::kExclusive ? write(word.bits_) : read(word.bits_);
    }
    bool waiting() const { return stage_ != Stage::kNew; }

   private:
    enum class Stage : uint8_t { kNew, kQueued, kCounted };

    bool write(std::atomic<uint64_t>& bits) {
      uint64_t seen = bits.load(std::memory_order_relaxed);
      for (;;) {
        const bool fresh = stage_ == Stage::kNew;
        if (fresh) ticket_ = next_ticket(seen);
        const bool enter = serving(seen) == ticket_ && (seen & (kReaders | kHeld)) == 0;
        if (!enter && !fresh) return false;
        if (bits.compare_exchange_weak(seen, seen + (fresh ? kOneTicket : 0) + (enter ? kHeld : 0),
                                       std::memory_order_acquire)) {
          stage_ = enter ? Stage::kNew : Stage::kQueued;
          return enter;
        }
      }
    }

    bool read(std::atomic<uint64_t>& bits) {
      uint64_t seen = bits.load(std::memory_order_acquire);
      if (stage_ != Stage::kCounted) {
        const bool writer_next = (seen & kHeld) == 0 && serving(seen) != next_ticket(seen);
        if (writer_next && stage_ == Stage::kNew) {
          stage_ = Stage::kQueued;
          ticket_ = serving(seen);
        }
        if (writer_next && serving(seen) == ticket_) return false;
        seen = bits.fetch_add(kOneReader, std::memory_order_acquire);
      }
      stage_ = (seen & kHeld) != 0 ? Stage::kCounted : Stage::kNew;
      return stage_ == Stage::kNew;
    }

    Stage stage_ = Stage::kNew;
    uint32_t ticket_ = 0;
  };

  void release(LockMode mode) {
    if (mode == LockMode::kShared) {
      bits_.fetch_sub(kOneReader, std::memory_order_release);
      return;
    }
    // Only the holder moves `serving`, so it knows whether that is about to wrap.
    const bool wraps = serving(bits_.load(std::memory_order_relaxed)) == kTicketMask;
    const uint64_t step = wraps ? 0 - kTicketMask * kOneServed : kOneServed;
    bits_.fetch_add(step - kHeld, std::memory_order_release);
  }

  struct Census {
    bool writer_inside;
    uint32_t readers;  // inside, or next if a writer is
    uint32_t writers_waiting;

    uint32_t waiting() const { return writers_waiting + (writer_inside ? readers : 0); }
  };
  Census census() const {
    const uint64_t seen = bits_.load();
    const bool held = (seen & kHeld) != 0;
    return {held, static_cast<uint32_t>((seen & kReaders) / kOneReader),
            static_cast<uint32_t>((next_ticket(seen) - serving(seen) - held) & kTicketMask)};
  }

 private:
  // From the low end: held (1 bit), readers (23), ticket being served (20), next ticket (20).
  static constexpr uint64_t kHeld = 1;
  static constexpr uint64_t kOneReader = 2;
  static constexpr uint64_t kOneServed = uint64_t{1} << 24;
  static constexpr uint64_t kOneTicket = uint64_t{1} << 44;
  static constexpr uint64_t kReaders = kOneServed - kOneReader;
  static constexpr uint64_t kTicketMask = kMaxRanks;

  static uint32_t serving(uint64_t bits) { return bits / kOneServed & kTicketMask; }
  static uint32_t next_ticket(uint64_t bits) { return bits / kOneTicket; }

  std::atomic<uint64_t> bits_{0};
};

}  // namespace sluice::rma
