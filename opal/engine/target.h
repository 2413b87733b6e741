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
    return kind.atomic() ? for_atomics : kind.action == Action::kPut ? for_puts : for_gets;
  }
  // The fast path tells nobody of a write, so it takes none while the read cache may have lines to
  // update. With threads it never does, as one could be in it when another asks for a line.
  void watch_writes(bool watched) {
    if (!threads) limit_fast_paths(watched, atomics_held_);
  }
  // For a routed target without threads, while atomics have gone straight to one of its ranks.
  void hold_atomics(bool held) { limit_fast_paths(writes_watched_, held); }
  void set_fast_paths(FastPath gets, FastPath puts, FastPath atomics) {
    for_gets = gets;
    for_puts = puts;
    for_atomics = atomics;
    most_put_ = puts.most_bytes;
    most_atomic_ = atomics.most_bytes;
    limit_fast_paths(threads && route.cached, false);
  }
  [[gnu::always_inline]] void count(bool concurrently, Action action, uint64_t more) {
    const size_t counter = counter_of(action);
    concurrently ? operations[counter].add_concurrently(1) : operations[counter].add(1);
    concurrently ? moved[counter].add_concurrently(more) : moved[counter].add(more);
  }

  // For the front end: a number that tells it when operations need no further check of their order.
  std::atomic<uint64_t> open_in{0};
  FastPath for_gets;
  FastPath for_puts;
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

  // For the read cache: how far a lock epoch has come that it might serve whole.
  enum class Epoch : uint8_t { kOther, kEmpty, kOneGet } epoch = Epoch::kOther;

 private:
  void limit_fast_paths(bool writes_watched, bool atomics_held) {
    writes_watched_ = writes_watched;
    atomics_held_ = atomics_held;
    for_puts.most_bytes = writes_watched ? 0 : most_put_;
    for_atomics.most_bytes = writes_watched || atomics_held ? 0 : most_atomic_;
  }

  uint64_t most_put_ = 0;
  uint64_t most_atomic_ = 0;
  bool writes_watched_ = false;
  bool atomics_held_ = false;
};

// Operations and their bytes, for the report.
struct TrafficTally {
  void add(bool concurrently, uint64_t more) {
    concurrently ? operations.add_concurrently(1) : operations.add(1);
    concurrently ? bytes.add_concurrently(more) : bytes.add(more);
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

  TrafficTally* traffic = nullptr;  // by rank, if there is to be a report
  // The rank of the last record that did not take the fast path, as the first of a batch never
  // does.
  std::atomic<Rank> last_rank{0};
  TrafficTally moved_straight;  // lone operations that are counted here, but left the batch
  Mutex mutex{LockLevel::kTargetTable};
  std::vector<Straight> straight;  // under the mutex
};

}  // namespace sluice
