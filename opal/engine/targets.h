// The targets of one window. Each is made on first use, so their memory grows with the ranks and
// hosts that this rank talks to, and not with the job.
#pragma once

#include "opal/channel/channel_set.h"
#include "opal/engine/host_memory.h"
#include "opal/engine/target.h"
#include "opal/stats/report.h"

namespace sluice {

// The direct targets to which accumulates may be batched. There are none in a window with threads.
class Streams {
 public:
  // Counts a call that ends all streams, and returns whether there may be any.
  bool interrupt() {
    interruptions_.add(1);
    return !targets_.empty();
  }
  uint64_t interruptions() const { return interruptions_.read(); }
  void add(Target& target) {
    if (std::ranges::count(targets_, &target) == 0) targets_.push_back(&target);
  }
  // Null once there is none.
  Target* take() {
    Target* last = targets_.empty() ? nullptr : targets_.back();
    if (last) targets_.pop_back();
    return last;
  }

 private:
  Tally interruptions_;
  std::vector<Target*> targets_;
};

// Any application thread may call anything.
class Targets {
 public:
  Targets(const Settings& settings, const WindowGroup& group, const HostMemory& mapped,
          ChannelSet& channels, bool threads);

  // Before the first target is made.
  void cache_reads() { cached_ = true; }

  // The rank's own target.
  Target* find(Rank rank) const { return straight_.find(rank); }
  Target& operator[](Rank rank) {
    Target* known = find(rank);
    return known ? *known : make(rank);
  }
  // The routed target that covers the rank. Null unless that is made already.
  RoutedTarget* find_routed(Rank rank) const {
    return group_.routes ? by_host_[group_.host_of(rank)].load(std::memory_order_acquire) : nullptr;
  }
  // The routed target if the rank has one, or else its own.
  Target& routed_or_own(Rank rank) {
    if (RoutedTarget* known = find_routed(rank)) return *known;
    return group_.routed(rank) ? make_routed(group_.host_of(rank)) : (*this)[rank];
  }
  // The rank's own target for a lone operation. Null once too many were made for that alone, as
  // each costs an endpoint. Only for a window without threads.
  Target* for_lone_operation(Rank rank);

  Streams& streams() { return streams_; }
  // After a change of what closes the target's fast paths, or of its stream.
  static void set_fast_paths(Target& target);

  // The size of the rank's memory: all addresses if the window is dynamic.
  uint64_t bytes_of(Rank rank) const {
    return group_.flavor == Flavor::kDynamic ? INT64_MAX : group_.bytes[rank];
  }

  void add_totals(Totals& totals) const;
  // By the target's rank in its job.
  std::map<uint32_t, Traffic> traffic() const;

 private:
  Target& make(Rank rank);
  Target& make_routed(uint32_t host);
  void prepare(Target& target, Rank rank);
  void connect(Target& target);
  uint64_t most_fast_bytes(const Target& target, OpKind kind) const;

  const Settings& settings_;
  const WindowGroup& group_;
  const HostMemory& mapped_;
  ChannelSet& channels_;
  const bool threads_;
  bool cached_ = false;
  RankTable<Target> straight_{LockLevel::kTargetTable};
  RankTable<RoutedTarget> routed_{LockLevel::kTargetTable};
  std::vector<std::atomic<RoutedTarget*>> by_host_;  // the same, found by one load
  std::vector<TrafficTally> routed_traffic_;         // by rank, if there is to be a report
  Streams streams_;
  uint32_t made_for_lone_ = 0;
};

}  // namespace sluice
