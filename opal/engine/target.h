// What an origin knows of one rank of a window, or of all ranks of another host.
#pragma once

#include "opal/channel/channel.h"
#include "opal/engine/path.h"

namespace sluice {

// The answer of choose_path() for contiguous operations of up to `most_bytes`, worked out
// beforehand. They are appended to the channel's open batch, or without a channel done by load and
// store.
struct FastPath {
  uint64_t most_bytes = 0;
  Channel* channel = nullptr;
};

struct Target {
  // Puts, gets, accumulates and fetching atomics, in the order of their counters.
  static constexpr size_t kCounted = 4;
  static constexpr size_t counter_of(Action action) {
    return action == Action::kCompareSwap ? kCounted - 1 : static_cast<size_t>(action);
  }

  // Whether this rank loads and stores the target's memory.
  bool direct() const { return control != nullptr; }
  [[gnu::always_inline]] const FastPath& fast_path(OpKind kind) const {
    return kind.atomic() ? for_atomics : for_copies;
  }
  [[gnu::always_inline]] void count(bool concurrently, Action action, uint64_t more) {
    const size_t counter = counter_of(action);
    concurrently ? operations[counter].add_concurrently(1) : operations[counter].add(1);
    concurrently ? moved[counter].add_concurrently(more) : moved[counter].add(more);
  }

  // For the front end: a number that tells it when operations need no further check of their order.
  std::atomic<uint64_t> open_in{0};
  FastPath for_copies;
  FastPath for_atomics;
  bool threads = false;  // as the window's
  bool routed = false;   // it is a RoutedTarget
  Rank rank = 0;
  uint64_t unit = 1;
  uint64_t bytes = 0;  // of its window; all addresses if that is dynamic

  // These three are for a direct target.
  std::byte* base = nullptr;
  Control* control = nullptr;
  size_t place = 0;  // in HostMemory

  Channel* channel = nullptr;  // null for a direct target, unless atomics are native
  Route route;

  std::array<Tally, kCounted> operations;
  std::array<Tally, kCounted> moved;
};

// Operations and their bytes, for the report.
struct TrafficTally {
  void add(uint64_t more) {
    operations.add_concurrently(1);
    bytes.add_concurrently(more);
  }

  Tally operations;
  Tally bytes;
};

// All ranks of another host. They share one routed batch, which goes to the partner `rank`.
struct RoutedTarget : Target {
  // One of them to which puts or atomics have gone straight, and may not have completed.
  struct Straight {
    Target* target;
    bool atomics;
  };

  uint64_t most_fast_atomic = 0;    // while no atomics have gone straight
  TrafficTally* traffic = nullptr;  // by rank, if there is to be a report
  // The rank of the last record that did not take the fast path, as the first of a batch never
  // does.
  std::atomic<Rank> last_rank{0};
  TrafficTally moved_straight;  // lone operations that are counted here, but left the batch
  Mutex mutex{LockLevel::kTargetTable};
  std::vector<Straight> straight;  // under the mutex
};

}  // namespace sluice
