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
    return fast_paths[counter_of(kind.action)];
  }
  [[gnu::always_inline]] void count(bool concurrently, Action action, uint64_t more) {
    const size_t counter = counter_of(action);
    concurrently ? operations[counter].add_concurrently(1) : operations[counter].add(1);
    concurrently ? moved[counter].add_concurrently(more) : moved[counter].add(more);
  }

  // For the front end: a number that tells it when operations need no further check of their order.
  std::atomic<uint64_t> open_in{0};
  std::array<FastPath, kCounted> fast_paths;  // as Targets has set them
  bool threads = false;                       // as the window's
  bool routed = false;                        // it is a RoutedTarget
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

  // These two close fast paths, and change only in a window without threads.
  bool writes_watched = false;  // the read cache may have lines that a write must update
  bool atomics_held = false;  // of a routed target: atomics have gone straight to one of its ranks

  // For a direct target, as in streams.h. Counts are of its accumulates.
  struct Stream {
    uint64_t next_look = UINT64_MAX;      // at this count, one leaves the fast path
    uint64_t gap = 0;                     // between two looks
    uint64_t interruptions = UINT64_MAX;  // of the window, at the last look
    uint64_t batch_began = 0;
    Channel* channel = nullptr;
  } stream;
  std::array<uint64_t, kCounted> most_bytes{};  // of each fast path while it is open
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
