// Keeps lock_all and exclusive locks apart in a window that spans hosts.
//
// The window is in one of two modes: kExclusive, in which ranks may take exclusive locks, or
// kShared, in which they may hold lock_all. The ranks form a tree. A rank is granted the mode by
// its parent, and keeps it until the parent recalls it, so only a change of mode costs messages. At
// first, all ranks have kExclusive. The root recalls the mode once the other is wanted, and changes
// it when all have released it. Meanwhile it grants it only to urgent waiters.
#pragma once

#include <array>
#include <functional>
#include <vector>

#include "ompi/rma/lock_word.h"

namespace sluice::rma {

// The caller holds one lock for all calls, except where noted.
class LockTree {
 public:
  static constexpr Rank kChildren = 8;

  // Notices may arrive in any order. A child's gives its whole state, so only the newest counts.
  struct Notice {
    uint8_t flags;
    uint32_t grant;  // the number of the pair's last grant that the sender knows of
    uint32_t version = 0;
  };
  using Send = std::function<void(Rank peer, Notice notice)>;

  // It stays in place until it has entered, or the tree is no longer stepped.
  struct Waiter {
    LockMode mode;
    bool urgent = false;
    std::atomic<bool> entered{false};  // needs no lock
  };

  LockTree(Rank rank, Rank ranks);

  // Needs no lock. With `again`, a rank that is in the mode already passes a recall.
  bool try_enter(LockMode mode, bool again) {
    for (uint32_t seen = own_.load(std::memory_order_relaxed);
         (seen & bit(mode)) || (again && seen >= kOneHolder);) {
      if (own_.compare_exchange_weak(seen, seen + kOneHolder, std::memory_order_acquire))
        return true;
    }
    return false;
  }
  // Needs no lock. If true, a step is due.
  bool leave() { return own_.fetch_sub(kOneHolder, std::memory_order_release) == kOneHolder; }
  // These need no lock. A rank is ahead from passing a recall until the mode has changed.
  bool recalled_here() const { return (own_.load() & kModes) == 0; }
  bool ahead() const { return ahead_; }

  // A step follows these, and any change of a waiter.
  void enqueue(Waiter& waiter) { waiters_.push_back(&waiter); }
  void forget(Waiter& waiter) { std::erase(waiters_, &waiter); }
  void receive(Rank from, Notice notice);
  // Sends what is due.
  void step(const Send& send);

  // The root's parent is itself.
  Rank parent() const { return rank_ == 0 ? 0 : (rank_ - 1) / kChildren; }
  // Whether some rank waits for what this one has asked of its parent or children.
  bool unsettled() const { return wanted() != 0 || (holds_ && recalled()); }
  LockMode held_here() const { return own_.load() >= kOneHolder ? mode_ : LockMode::kNone; }

 private:
  // A notice's flags: the modes that a child wants, or that a grant answers, in turn or urgently.
  static constexpr uint8_t bit(LockMode mode) { return static_cast<uint8_t>(mode); }
  static constexpr uint8_t urgent_bit(LockMode mode) { return bit(mode) << 2; }
  static constexpr uint8_t bits(LockMode mode) { return bit(mode) | urgent_bit(mode); }
  static constexpr uint8_t kModes = 3;
  static constexpr uint8_t kWants = 15;
  static constexpr uint8_t kReleased = 16;
  static constexpr uint8_t kRecall = 32;
  static constexpr uint8_t kChanged = 64;  // the mode, since the child passed a recall

  static constexpr uint32_t kOneHolder = kModes + 1;

  struct Child {
    uint32_t version = 0;
    uint32_t grants = 0;
    uint8_t wants = 0;
    uint8_t answered = 0;  // by the last grant
    bool holds = true;
    bool recalled = false;
    bool ahead = false;
  };

  bool recalled() const { return last_recalled_ == grants_; }
  Rank rank_of(const Child& child) const {
    return rank_ * kChildren + 1 + (&child - children_.data());
  }
  uint8_t wanted() const;
  void admit(uint8_t wants, const Send& send);
  bool vacated(const Send& send);
  void announce_change(const Send& send);
  void step_at_root(const Send& send);

  const Rank rank_;
  std::vector<Child> children_;
  std::vector<Waiter*> waiters_;
  // The bit of the mode that callers may enter at once, if any, and their count.
  std::atomic<uint32_t> own_{bit(LockMode::kExclusive)};
  std::atomic<bool> ahead_{false};

  LockMode mode_ = LockMode::kExclusive;
  bool holds_ = true;
  uint32_t grants_ = 0;
  uint32_t last_recalled_ = ~uint32_t{0};
  uint8_t granted_ = 0;   // the wants that a new grant answers, until the next step
  bool changed_ = false;  // likewise, a notice of kChanged
  uint8_t told_ = 0;      // the flags of this rank's state as its parent will have it
  uint32_t version_ = 0;
};

}  // namespace sluice::rma
