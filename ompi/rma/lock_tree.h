// The mode of a window that spans hosts: window_mode.h says what a mode is.
//
// The ranks form a tree. A rank is granted the mode by its parent, and keeps it until the parent
// recalls it, so only a change of mode costs messages. At first all ranks have kExclusive. A child
// reports what it and all below it want and hold, whenever that changes.
//
// | State    | Who may enter here | Leaves it on                   | For      | Sends            |
// |----------|--------------------|--------------------------------|----------|------------------|
// | Open     | All who want the   | A recall. At the root: a want  | Recalled | Recalls, down    |
// |          | mode               | of the other mode              |          |                  |
// | Recalled | Those whom a grant | The last holder here or below  | Released | A report, up     |
// |          | names, once        | leaving                        |          |                  |
// | Released | Nobody             | A grant                        | Open     | Grants, to those |
// |          |                    | A grant that is also a recall  | Recalled | below who want   |
//
// The root grants to itself. It is never Released: it changes the mode instead, and lets in all who
// want the new one. While it is Recalled it decides, by the age of the recall, who may pass
// (precedence.h), and sends them grants that are also recalls.
#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "ompi/rma/lock_word.h"

namespace sluice::rma {

// The caller holds one lock for all calls, except where noted.
class LockTree {
 public:
  static constexpr Rank kChildren = 8;

  // Notices may arrive in any order. A report gives a whole state, so only the newest counts.
  struct Notice {
    uint8_t flags;
    uint16_t grant;           // the number of the pair's last grant that the sender knows of
    uint16_t version = 0;     // of a report
    Rank lowest = 0;          // a report's lowest_held, or the lowest target that a grant lets in
    Rank highest_wanted = 0;  // a report's
  };
  struct Outgoing {
    Rank peer;
    Notice notice;
  };

  // It stays in place until it has entered, or is forgotten. The target of lock_all is zero.
  struct Waiter {
    LockMode mode = LockMode::kNone;
    Rank target = 0;
    std::atomic<bool> entered{false};  // needs no lock
  };

  // `lowest_held` gives the lowest target of the exclusive locks that have entered here.
  LockTree(Rank rank, Rank ranks, std::function<Rank()> lowest_held);

  // Needs no lock.
  bool try_enter(LockMode mode) {
    for (uint32_t seen = own_.load(std::memory_order_relaxed); seen & bit(mode);) {
      if (own_.compare_exchange_weak(seen, seen + kOneHolder, std::memory_order_acquire))
        return true;
    }
    return false;
  }
  // Needs no lock. True for the last holder to leave a recalled rank.
  bool leave() { return own_.fetch_sub(kOneHolder, std::memory_order_release) == kOneHolder; }

  // A step follows these.
  void enqueue(Waiter& waiter) { waiters_.push_back(&waiter); }
  void forget(Waiter& waiter) { std::erase(waiters_, &waiter); }
  void receive(Rank from, Notice notice);
  // Makes the changes of state that are due, and returns what to send.
  std::vector<Outgoing> step(Nanos now);

  // Steps must go on in this state: holders leave and time passes without any notice.
  bool recalled() const { return holds_ && last_recalled_ == grants_; }
  // A mode that some rank waits for, through this one's parent or children, or else kNone.
  LockMode awaited() const;
  // The root's parent is itself.
  Rank parent() const { return rank_ == 0 ? 0 : (rank_ - 1) / kChildren; }

 private:
  // A notice's flags: the modes that a report wants or the one that is granted, and these two.
  static constexpr uint8_t bit(LockMode mode) { return static_cast<uint8_t>(mode); }
  static constexpr uint8_t kModes = 3;
  static constexpr uint8_t kReleased = 4;
  static constexpr uint8_t kRecall = 8;

  static constexpr uint32_t kOneHolder = kModes + 1;

  // Of a rank and all below it. After each grant, both sides start again from the default.
  struct Report {
    uint8_t wants = 0;
    bool holds = true;
    Rank lowest_held = kNoRank;  // among exclusive locks, once recalled
    Rank highest_wanted = 0;     // among the targets of waiters

    bool operator==(const Report&) const = default;
  };
  struct Child {
    Report report;
    uint16_t version = 0;
    uint16_t grants = 0;
    bool recalled = false;
  };

  Rank rank_of(const Child& child) const {
    return rank_ * kChildren + 1 + (&child - children_.data());
  }
  Report report() const;
  void admit(Rank lowest);
  bool vacated();
  void step_below_root();
  void step_at_root(Nanos now);

  const Rank rank_;
  const std::function<Rank()> lowest_held_;
  std::vector<Child> children_;
  std::vector<Waiter*> waiters_;
  std::vector<Outgoing> outgoing_;  // during a step
  // The mode's bit while this rank is Open, and the count of its holders.
  std::atomic<uint32_t> own_{bit(LockMode::kExclusive)};

  LockMode mode_ = LockMode::kExclusive;
  bool holds_ = true;  // false while Released
  uint16_t grants_ = 0;
  std::optional<uint16_t> last_recalled_;  // a grant's number, as a recall may overtake its grant
  std::optional<Rank> granted_from_;       // a new grant's `lowest`, until the next step
  Report reported_;                        // as the parent has it, or soon will
  uint16_t version_ = 0;
  Nanos recalled_at_ = 0;  // at the root
};

}  // namespace sluice::rma
