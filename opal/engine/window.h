// A group of ranks and the memory that they expose to each other. It knows no epochs: a front end
// builds those from its EpochRules, flushes and barriers.
#pragma once

#include "opal/engine/process.h"
#include "opal/engine/targets.h"

namespace sluice {

struct Label {
  const char* name = "";  // outlives the window, and may change meanwhile
  const char* flavor = "";
};

// How messages name a window.
inline std::string window_title(const char* name) {
  return *name ? "window " + quote(name) : "unnamed window";
}

class Window {
 public:
  Window(Process& process, WindowGroup group, HostMemory mapped, Label label);
  Window(const Window&) = delete;
  // Local: tells no peer. close_window() comes first, unless the job is ending.
  ~Window();

  // From here on the window's messages are served. `epoch_rules` may be null.
  void open(std::unique_ptr<EpochRules> epoch_rules);
  // The front end has made some grant possible: lets through the batches that waited for it.
  void retry_stalled();

  Process& process() const { return process_; }
  const WindowGroup& group() const { return group_; }
  const HostMemory& mapped() const { return mapped_; }
  const Label& label() const { return label_; }
  ChannelSet& channels() const { return *channels_; }
  Targets& targets() { return targets_; }
  // Whether several application threads may call at once.
  bool threads() const { return threads_; }
  Rank rank() const { return group_.rank; }
  Rank size() const { return group_.size(); }
  bool dynamic() const { return group_.flavor == Flavor::kDynamic; }
  std::byte* base() const { return mapped_.base(mapped_.own_place()); }
  WindowState& state() const { return channels_->state(); }
  Control& control() const { return *state().control; }
  EpochRules* rules() const { return rules_.get(); }
  std::string title() const;
  std::string peer_name(Rank peer) const;

  void attach(std::span<std::byte> memory);
  void detach(const std::byte* start);

  // No other window that allocated its memory lies over this one's. That is so by default for a
  // window that allocated its own.
  void note_own_memory() const { state().own_memory = true; }
  // Before the first operation. With `checks`, every read still goes to its target.
  void cache_reads(bool checks);
  cache::Reader& cache_reader() { return *cache_reader_; }
  // `counted` says that it has been counted as a batched get already.
  void count_cached_get(uint64_t bytes, bool counted) {
    (counted ? unbatched_gets_ : cached_gets_).add(threads_, bytes);
  }

  // Whether native atomics must keep their order. Batches always do.
  bool atomics_ordered() const { return atomics_ordered_; }
  void order_atomics(bool ordered) { atomics_ordered_ = ordered; }
  // Returns how many accumulates there have been since the count was restarted.
  int64_t count_accumulate() { return ++accumulates_; }
  void restart_accumulate_count() { accumulates_.store(0, std::memory_order_relaxed); }
  // Returns the number of the barrier, which is the same on all ranks.
  uint32_t count_barrier() { return ++barriers_; }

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
  // A loss is announced to the other ranks once, and reported to the application once. These two
  // note that, and return whether it is the first time.
  bool note_loss_announced() { return !loss_announced_.exchange(true); }
  bool note_loss_reported() { return !loss_reported_.exchange(true); }
  bool loss_reported() const { return loss_reported_; }
  // The watch over the oldest request, which has been waiting since that time.
  StallWatch& request_watch(Nanos since);

  // For calls that programs spin on, given how often that call has been made. Polls now and then,
  // and fails after a loss.
  void maybe_poll(uint64_t calls) {
    if (process_.workers.poll_due(calls)) [[unlikely]] {
      poll_and_watch();
    }
  }
  // For a call that had nothing to wait for.
  void maybe_poll() {
    idle_calls_.add(1);
    maybe_poll(idle_calls_.read());
  }

  Tally& timer(Counter counter) { return timers_[counter]; }
  void count(Counter counter, uint64_t amount) { timers_[counter].add_concurrently(amount); }
  Totals totals() const;
  WindowSummary summary() const;

 private:
  std::span<const std::unique_ptr<Worker>> workers() const;
  void poll_and_watch();
  void look_for_loss(Nanos now);
  [[noreturn]] void fail_lost();
  [[noreturn]] void fail_for(Refusals::Refusal refusal) const;

  Process& process_;
  const bool threads_;
  const WindowGroup group_;
  const HostMemory mapped_;
  const Label label_;
  std::unique_ptr<ChannelSet> channels_;
  Targets targets_;
  std::unique_ptr<EpochRules> rules_;
  std::unique_ptr<cache::Reader> cache_reader_;
  TrafficTally cached_gets_;
  TrafficTally unbatched_gets_;
  std::atomic<bool> atomics_ordered_{true};
  std::atomic<int64_t> accumulates_{0};
  uint32_t barriers_ = 0;
  std::atomic<bool> loss_announced_{false};
  std::atomic<bool> loss_reported_{false};
  Nanos request_since_ = -1;
  StallWatch request_watch_;
  Tallies timers_;
  Tally idle_calls_;
  const Nanos made_at_;
  std::atomic<Nanos> next_watch_;
};

}  // namespace sluice
