// The passive-target lock of one rank's memory. On-host lockers and remote requests share it.
#pragma once

#include <atomic>
#include <utility>

#include "ompi/rma/precedence.h"

namespace sluice::rma {

enum class LockMode : uint8_t { kNone, kShared, kExclusive };

constexpr LockMode other(LockMode mode) {
  return mode == LockMode::kShared ? LockMode::kExclusive : LockMode::kShared;
}

// Writers queue by ticket, and take turns with readers: a reader lets the next writer go first
// while that has precedence, and goes in before the one after that. All zeros is free.
class LockWord {
 public:
  // One request. Once it has been tried it must be tried until it is granted.
  class Attempt {
   public:
    bool write(LockWord& word) {
      uint64_t seen = word.bits_.load(std::memory_order_relaxed);
      for (;;) {
        const bool fresh = stage_ == Stage::kNew;
        if (fresh) ticket_ = next_ticket(seen);
        const bool enter = is_turn(seen);
        if (!enter && !fresh) return false;
        if (word.bits_.compare_exchange_weak(seen,
                                             seen + (fresh ? kOneTicket : 0) + (enter ? kHeld : 0),
                                             std::memory_order_acquire)) {
          stage_ = enter ? Stage::kNew : Stage::kQueued;
          return enter;
        }
      }
    }
    // Whether a writer has its ticket, and must wait on.
    bool blocked(const LockWord& word) const {
      return stage_ == Stage::kQueued && !is_turn(word.bits_.load(std::memory_order_relaxed));
    }

    // `now` reads the host's clock, and is called only if a writer waits.
    template <class Clock>
    bool read(LockWord& word, Clock now) {
      uint64_t seen = word.bits_.load(std::memory_order_acquire);
      if (stage_ != Stage::kCounted) {
        if ((seen & kHeld) == 0 && serving(seen) != next_ticket(seen)) [[unlikely]] {
          if (std::exchange(stage_, Stage::kQueued) == Stage::kNew) ticket_ = serving(seen);
          if (serving(seen) == ticket_ && word.has_precedence(ticket_, now())) return false;
        }
        seen = word.bits_.fetch_add(kOneReader, std::memory_order_acquire);
      }
      stage_ = (seen & kHeld) != 0 ? Stage::kCounted : Stage::kNew;
      return stage_ == Stage::kNew;
    }

   private:
    // A queued writer has its ticket, and a queued reader that of the writer that it lets go first.
    // A counted reader holds the lock as soon as the writer that is inside has left.
    enum class Stage : uint8_t { kNew, kQueued, kCounted };

    bool is_turn(uint64_t bits) const {
      return serving(bits) == ticket_ && (bits & (kReaders | kHeld)) == 0;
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

  // The writer's wait is timed from when it first kept a reader out.
  bool has_precedence(uint32_t ticket, Nanos now) {
    constexpr uint64_t kOneTick = uint64_t{1}
                                  << 21;  // so the low bits can name any ticket, or none
    const uint64_t stamp = now / kMicrosecond * kOneTick + ticket + 1;
    uint64_t first = first_deferral_.load();
    if (first % kOneTick != ticket + 1) {
      first_deferral_.compare_exchange_strong(first, stamp);
      return true;
    }
    const Nanos waited = static_cast<int64_t>(stamp - first) / Nanos{kOneTick} * kMicrosecond;
    return precedence_after(waited) != Precedence::kNone;
  }

  std::atomic<uint64_t> bits_{0};
  std::atomic<uint64_t> first_deferral_{0};  // a time in microseconds, and the writer's ticket + 1
};

}  // namespace sluice::rma
