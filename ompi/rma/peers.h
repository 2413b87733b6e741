// The state of MPI's epochs between this rank and each other one. As the window's EpochRules, it
// grants and closes the epochs of remote origins.
#pragma once

#include "ompi/rma/target_lock.h"

namespace sluice::rma {

// A batch's flags that open an epoch, and those that close one.
inline constexpr wire::Flags kLockShared = 1, kLockExclusive = 2, kAwaitPost = 4;
inline constexpr wire::Flags kUnlock = 8, kComplete = 16, kFence = 32;
static_assert((kLockShared | kLockExclusive | kAwaitPost) == wire::kOpenFlags &&
              (kUnlock | kComplete | kFence) == wire::kCloseFlags);

// How far one of this rank's own locks has got.
enum class LockStage : uint8_t {
  kNone,
  kAsserted,   // by MPI_MODE_NOCHECK, and so never taken
  kAwaited,    // inside the call that takes it
  kRequested,  // of a remote owner, whose channel knows whether it is granted
  kHeld,
};

struct Peer {
  Handshake handshake() { return {&posts, &completes}; }

  Rank rank = 0;

  // As a target of this rank.
  std::atomic<LockStage> stage{LockStage::kNone};
  std::atomic<LockMode> mode{LockMode::kNone};
  bool in_group = false;  // of MPI_Win_start

  // As a remote origin. This rank raises the posts; the rest changes under the channel's lock.
  TargetLock request;
  std::atomic<LockMode> holds{LockMode::kNone};
  std::atomic<LockMode> awaits{LockMode::kNone};
  std::atomic<uint32_t> posts{0};
  std::atomic<uint32_t> completes{0};
  std::atomic<uint32_t> fences{0};
};

class Peers final : public EpochRules {
 public:
  explicit Peers(sluice::Window& window);

  // Programs mostly lock and unlock the same rank in turn, so the last one is kept at hand.
  [[gnu::always_inline]] Peer& operator[](Rank rank) {
    Peer* last = last_.load(std::memory_order_acquire);
    return last && last->rank == rank ? *last : find_or_make(rank);
  }
  std::vector<Peer*> known() const { return table_.entries(); }
  const EpochMemory& memory() const { return memory_; }
  WindowMode& mode() { return mode_; }
  std::atomic<LockStage>& lock_all_stage() { return lock_all_stage_; }
  // Of a rank that this one maps.
  TargetLock::Site lock_site(Rank rank, size_t place) {
    return {memory_.locks(place), rank, mode_, window_.process().runtime};
  }

  bool grant(Rank origin, wire::Flags flags) override;
  void close(Rank origin, wire::Flags flags) override;
  bool holds_grant(Rank origin) const override;
  void receive_notice(const wire::Header& notice) override { mode_.receive(notice); }
  void answer_notices() override { mode_.answer(); }
  bool awaited() const override;
  std::string describe(Rank peer) const override;

 private:
  Peer& find_or_make(Rank rank);
  std::string describe_own_locks() const;
  std::string describe_remote_lockers() const;

  sluice::Window& window_;
  EpochMemory memory_;
  WindowMode mode_;
  const TargetLock::Site own_;
  std::atomic<LockStage> lock_all_stage_{LockStage::kNone};
  RankTable<Peer> table_;
  std::atomic<Peer*> last_{nullptr};
};

}  // namespace sluice::rma
