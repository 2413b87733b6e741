// The state of MPI's epochs between this rank and each other one. As the window's EpochRules, it
// grants and closes the epochs of remote origins.
#pragma once

#include <thread>
#include "ompi/rma/lock_all.h"

namespace sluice::rma {

// A batch's flags that open an epoch, and those that close one.
inline constexpr wire::Flags kLockShared = 1, kLockExclusive = 2, kAwaitPost = 4;
inline constexpr wire::Flags kUnlock = 8, kComplete = 16, kFence = 32;
static_assert((kLockShared | kLockExclusive | kAwaitPost) == wire::kOpenFlags &&
              (kUnlock | kComplete | kFence) == wire::kCloseFlags);

struct Peer {
  Handshake handshake() { return {&posts, &completes}; }

  Rank rank = 0;

  // As a target of this rank.
  std::atomic<LockMode> lock{LockMode::kNone};
  bool unchecked = false;  // the lock was asserted, and so never taken
  bool in_group = false;   // of MPI_Win_start
  std::thread::id locker;

  // As a remote origin. This rank raises the posts; the rest changes under the channel's lock.
  LockWord::Attempt attempt;
  std::atomic<LockMode> holds{LockMode::kNone};
  std::atomic<LockMode> awaits{LockMode::kNone};
  std::atomic<uint32_t> posts{0};
  std::atomic<uint32_t> completes{0};
  std::atomic<uint32_t> fences{0};
};

class Peers final : public EpochRules {
 public:
  explicit Peers(sluice::Window& window);

  Peer& operator[](Rank rank) {
    return table_.find_or_make(rank, [=] {
      auto peer = std::make_unique<Peer>();
      peer->rank = rank;
      return peer;
    });
  }
  std::vector<Peer*> known() const { return table_.entries(); }
  const EpochMemory& memory() const { return memory_; }
  LockAll& lock_all() { return lock_all_; }

  bool grant(Rank origin, wire::Flags flags) override;
  void close(Rank origin, wire::Flags flags) override;
  bool holds_grant(Rank origin) const override;
  void receive_notice(const wire::Header& notice) override { lock_all_.receive(notice); }
  void answer_notices() override { lock_all_.answer(); }
  bool awaited() const override;
  std::string describe(Rank peer, bool for_grant) const override;

 private:
  std::string describe_own_locks(Rank awaited, bool for_grant) const;
  std::string describe_remote_lockers() const;

  sluice::Window& window_;
  EpochMemory memory_;
  LockWords& own_;
  LockAll lock_all_;
  RankTable<Peer> table_;
};

}  // namespace sluice::rma
