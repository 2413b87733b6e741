// What an origin knows of one rank of a window. Made when the rank is first addressed.
#pragma once

#include <thread>

#include "opal/channel/channel.h"

namespace sluice {

enum class Route : uint8_t {
  kDirect,
  kBatched,
  kSpecial,  // needs more than an append or a store
};

// Where a short operation may go with no mutex: into a batch, straight to memory, or neither.
struct Shortcut {
  Outbox* outbox = nullptr;
  bool direct = false;
};

// The front end's notes on its access epoch. Stall reports read the lock.
struct Access {
  std::atomic<uint64_t> open_in{0};  // the epoch in which operations need no further check
  std::atomic<LockMode> lock{LockMode::kNone};
  bool unchecked = false;  // the lock was asserted, and so never taken
  bool in_group = false;
  std::thread::id locker;  // where there are threads
};

struct Target {
  // Puts, gets, accumulates and fetching atomics, in the order of their counters.
  static constexpr size_t kKinds = 4;
  static constexpr size_t kind_of(Action action) {
    return action == Action::kCompareSwap ? kKinds - 1 : static_cast<size_t>(action);
  }

  // Whether this rank loads and stores the target's memory.
  bool direct() const { return control != nullptr; }
  Route route(OpKind kind) const { return kind.atomic() ? atomic_route : copy_route; }
  const Shortcut& shortcut(OpKind kind) const {
    return kind.atomic() ? atomic_shortcut : copy_shortcut;
  }

  Access access;
  Route copy_route = Route::kBatched;
  Route atomic_route = Route::kBatched;
  Shortcut copy_shortcut;
  Shortcut atomic_shortcut;
  Rank rank = 0;
  bool plain_local_peer = false;  // another rank, direct, with no channel and no rival thread
  uint64_t unit = 1;
  uint64_t bytes = 0;  // of its window; all addresses if that is dynamic

  std::byte* base = nullptr;
  Control* control = nullptr;
  const Arrivals* arrivals = nullptr;
  Handshake handshake;  // the target's with this rank as origin

  Channel* channel = nullptr;  // null for a direct target, unless atomics are native
  LinkKind link = LinkKind::kMessages;
  uint64_t rdma_threshold = 0;
  uint64_t least_zero_copy = kNoZeroCopy;

  std::array<Tally, kKinds> operations;
  std::array<Tally, kKinds> moved;
};

}  // namespace sluice
