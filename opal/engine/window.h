// A group of ranks and the memory that they expose to each other. It knows no epochs: a front end
// builds those from gates, endings, flushes and barriers.
#pragma once

#include "opal/engine/node_memory.h"
#include "opal/engine/process.h"
#include "opal/engine/target.h"

namespace sluice {

struct Label {
  const char* name = "";  // outlives the window, and may change meanwhile
  const char* flavor = "";
};

class Window {
 public:
  Window(Process& owner, WindowGroup members, NodeMemory node, Label window_label);
  Window(const Window&) = delete;
  // Local: tells no peer. close_window() comes first, unless the job is ending.
  ~Window();

  Rank rank() const { return group.rank; }
  Rank size() const { return group.size(); }
  bool dynamic() const { return group.flavor == Flavor::kDynamic; }
  std::byte* base() const { return node.base(node.own_place()); }
  Control& control() const { return *channels.state.control; }
  std::string title() const;
  std::string peer_name(Rank peer) const;

  Target* find_target(Rank rank) const { return targets_.find(rank); }
  Target& target(Rank rank) {
    Target* known = find_target(rank);
    return known ? *known : make_target(rank);
  }
  std::vector<Target*> targets() const { return targets_.entries(); }

  void attach(std::span<std::byte> memory);
  void detach(const std::byte* start);

  bool lost() const { return channels.state.loss.noted(); }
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
    if (const auto refusal = channels.state.refusals.take()) [[unlikely]] {
      fail_for(*refusal);
    }
  }

  // For calls that programs spin on, given how often that call has been made. Polls now and then,
  // and fails after a loss.
  void maybe_poll(uint64_t calls) {
    if (process.poll_due(calls)) [[unlikely]] {
      poll_and_watch();
    }
  }
  // For a call that had nothing to wait for.
  void maybe_poll() {
    idle_calls_.add(1);
    maybe_poll(idle_calls_.read());
  }
  // The same if no poll is due. Else false, with nothing done.
  bool skip_poll() {
    if (process.poll_due(idle_calls_.read() + 1)) return false;
    idle_calls_.add(1);
    return true;
  }

  Totals totals() const;
  WindowSummary summary() const;

  Process& process;
  const bool threads;
  const WindowGroup group;
  const NodeMemory node;
  const Label label;

 private:
  std::unique_ptr<ChannelSet> owned_channels_;

 public:
  ChannelSet& channels;
  Tallies waits;
  std::atomic<bool> atomics_ordered{true};
  std::atomic<int64_t> unflushed_accumulates{0};
  std::atomic<Nanos> requests_reported{-1};  // the start of the last stall of requests reported
  std::atomic<bool> loss_announced{false};   // to the other ranks
  std::atomic<bool> loss_reported{false};    // to the application
  uint32_t barriers = 0;

 private:
  Target& make_target(Rank rank);
  void connect(Target& target);
  void poll_and_watch();
  void look_for_loss(Nanos now);
  [[noreturn]] void fail_lost();
  [[noreturn]] static void fail_for(Refusals::Refusal refusal);

  RankTable<Target> targets_;
  Tally idle_calls_;
  Nanos made_at_;
  std::atomic<Nanos> next_watch_;
};

}  // namespace sluice
