// Whether a window's epochs admit an operation on a target. Misuse fails with Cause::kSync.
#pragma once

#include "ompi/rma/epochs.h"
#include "ompi/rma/peers.h"
#include "opal/engine/wait.h"

namespace sluice::rma {

class Access {
 public:
  explicit Access(sluice::Window& engine)
      : engine_(engine), peers_(static_cast<Peers&>(*engine.rules())), size_(engine.size()) {}

  sluice::Window& engine() const { return engine_; }
  Peers& peers() const { return peers_; }
  // They change under guard(), which is never held during a wait.
  Epochs& epochs() { return epochs_; }
  GuardIf guard() { return {engine_.threads(), mutex_}; }

  void require_rank(int rank) const {
    if (static_cast<Rank>(rank) >= size_) refuse_rank(rank);
  }
  void require_passive(int rank = 0) const {
    if (!epochs_.passive()) [[unlikely]] {
      refuse_outside_passive(rank);
    }
  }

  // Whatever the epoch.
  Target& target(int rank);
  // The target, if this epoch has already admitted operations on it.
  [[gnu::always_inline]] Target* if_open(int rank) const {
    Target* target = if_known(rank);
    return target && target->open_in.load(std::memory_order_acquire) == epochs_.number() ? target
                                                                                         : nullptr;
  }
  // The same for the routed target that covers the rank.
  [[gnu::always_inline]] Target* if_routed(int rank) const {
    Target* routed =
        static_cast<Rank>(rank) < size_ ? engine_.targets().find_routed(rank) : nullptr;
    return routed && routed->open_in.load(std::memory_order_acquire) == epochs_.number() ? routed
                                                                                         : nullptr;
  }
  [[gnu::always_inline]] Target* if_open_or_routed(int rank) const {
    Target* own = if_open(rank);
    return own ? own : if_routed(rank);
  }
  // Either, after the checks and waits of an epoch's first access.
  Target& opened(int rank) {
    Target* target = if_open_or_routed(rank);
    return target ? *target : open(rank);
  }
  Target& locked(int rank) {
    require_passive(rank);
    return opened(rank);
  }

  // A direct target has no batch that could wait for it, so its origin waits instead.
  void await_fence(const Target& target);
  void await_post(const Target& target);
  // Whether a local peer may not be through the last fence.
  void set_fence_unsettled(bool unsettled) {
    fence_unsettled_.store(unsettled, std::memory_order_relaxed);
  }

 private:
  Target* if_known(int rank) const {
    const auto place = static_cast<Rank>(rank);
    if (place < first_targets_.size()) [[likely]] {
      return first_targets_[place].load(std::memory_order_acquire);
    }
    return place < size_ ? engine_.targets().find(place) : nullptr;
  }
  Target& open(int rank);
  [[noreturn]] void refuse_rank(int rank) const;
  [[noreturn]] void refuse_outside_passive(int rank) const;

  sluice::Window& engine_;
  Peers& peers_;
  const Rank size_;
  Epochs epochs_;
  Mutex mutex_{LockLevel::kEpochs};
  std::atomic<bool> fence_unsettled_{false};
  // The start of the engine's table of targets, copied here to spare the fast path two loads.
  std::array<std::atomic<Target*>, 256> first_targets_{};
};

}  // namespace sluice::rma
