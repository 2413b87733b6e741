// A group of ranks and the memory that they expose to each other. It knows no epochs: a front end
// builds those from its EpochRules, flushes and barriers.
#pragma once

#include "opal/engine/host_memory.h"
#include "opal/engine/process.h"
#include "opal/engine/target.h"

namespace sluice {

struct Label {
  const char* name = "";  // outlives the window, and may change meanwhile
  const char* flavor = "";
};

class Window {
 public:
  Window(Process& owner, WindowGroup members, HostMemory memory, Label window_label);
  Window(const Window&) = delete;
  // Local: tells no peer. close_window() comes first, unless the job is ending.
  ~Window();

  // From here on the window's messages are served. `epoch_rules` may be null.
  void open(std::unique_ptr<EpochRules> epoch_rules);
  // The front end has made some grant possible: lets through the batches that waited for it.
  void retry_stalled();

  Rank rank() const { return group.rank; }
  Rank size() const { return group.size(); }
  bool dynamic() const { return group.flavor == Flavor::kDynamic; }
  std::byte* base() const { return mapped.base(mapped.own_place()); }
  WindowState& state() const { return channels.state(); }
  Control& control() const { return *state().control; }
  EpochRules* rules() const { return rules_.get(); }
  std::string title() const;
  std::string peer_name(Rank peer) const;

  Target* find_target(Rank rank) const { return targets_.find(rank); }
  Target& target(Rank rank) {
    Target* known = find_target(rank);
    return known ? *known : make_target(rank);
  }
  // Null unless the rank's host is made already, which it is only if the rank is routed.
  RoutedTarget* find_routed_target(Rank rank) const {
    return group.routes ? routed_slots_[group.host_of(rank)].load(std::memory_order_acquire)
                        : nullptr;
  }
  // The rank's host if it is routed, or else its own target.
  Target& routed_target(Rank rank) {
    if (RoutedTarget* known = find_routed_target(rank)) return *known;
    return group.routed(rank) ? make_routed_target(group.host_of(rank)) : target(rank);
  }
  // All addresses, if the window is dynamic.
  uint64_t bytes_of(Rank rank) const { return dynamic() ? INT64_MAX : group.bytes[rank]; }

  void attach(std::span<std::byte> memory);
  void detach(const std::byte* start);

  bool lost() const { return state().loss.noted(); }
  void require_peers() {
    if (lost()) [[unlikely]] {
      fail_lost();
    }
  }
  // The same, after a look for a loss if the last one was long ago.
  void watch(Nanos now) {
    if (now >= next_watch_.load(std::memory_order_relaxed)) [[unlikely]] {
      look_for_loss(now);
    }
    require_peers();
  }
  // Fails after a loss, or if an owner has refused an operation since this last failed.
  void raise_errors() {
    require_peers();
    if (const auto refusal = state().refusals.take()) [[unlikely]] {
      fail_for(*refusal);
    }
  }

  // For calls that programs spin on, given how often that call has been made. Polls now and then,
  // and fails after a loss.
  void maybe_poll(uint64_t calls) {
    if (process.workers.poll_due(calls)) [[unlikely]] {
      poll_and_watch();
    }
  }
  // For a call that had nothing to wait for.
  void maybe_poll() {
    idle_calls_.add(1);
    maybe_poll(idle_calls_.read());
  }

  Totals totals() const;
  WindowSummary summary() const;

  Process& process;
  const bool threads;
  const WindowGroup group;
  const HostMemory mapped;
  const Label label;

 private:
  std::unique_ptr<ChannelSet> owned_channels_;

 public:
  ChannelSet& channels;
  Tallies waits;
  std::atomic<bool> atomics_ordered{true};
  std::atomic<int64_t> unflushed_accumulates{0};
  std::pair<Nanos, StallWatch> oldest_request{-1, {}};  // since when it waits
  std::atomic<bool> loss_announced{false};              // to the other ranks
  std::atomic<bool> loss_reported{false};               // to the application
  uint32_t barriers = 0;
  uint32_t lone_targets = 0;  // made for lone operations that were routed at first

 private:
  Target& make_target(Rank rank);
  Target& make_routed_target(uint32_t host);
  void connect(Target& target);
  FastPath fast_path_to(const Target& target, OpKind kind) const;
  std::span<const std::unique_ptr<Worker>> workers() const;
  void poll_and_watch();
  void look_for_loss(Nanos now);
  [[noreturn]] void fail_lost();
  [[noreturn]] void fail_for(Refusals::Refusal refusal) const;

  std::unique_ptr<EpochRules> rules_;
  RankTable<Target> targets_{LockLevel::kTargetTable};
  RankTable<RoutedTarget> routed_targets_{LockLevel::kTargetTable};
  std::vector<std::atomic<RoutedTarget*>> routed_slots_;  // the same, found by one load
  std::vector<TrafficTally> routed_traffic_;              // by rank, if there is to be a report
  Tally idle_calls_;
  Nanos made_at_;
  std::atomic<Nanos> next_watch_;
};

}  // namespace sluice
