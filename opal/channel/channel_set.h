// The channels of one window, made on first use by either side.
#pragma once

#include "opal/base/rank_table.h"
#include "opal/channel/worker.h"

namespace sluice {

// Any thread may call anything. Workers' locks come before this one's.
class ChannelSet {
 public:
  ChannelSet(const ChannelConfig& config, Rank rank, Control& control, Regions regions,
             Progression member_names, std::span<const std::unique_ptr<Worker>> workers);
  ~ChannelSet();

  // From here on the window's messages are served. Takes the workers' locks.
  void open();
  // Takes the workers' locks. Returns whether the transport has let go of all channels; if it has not,
  // the set must outlive the workers' interfaces.
  bool close();

  Channel& channel(Rank peer) {
    return channels_.find_or_make(peer, [&] {
      return std::make_unique<Channel>(*this, worker_for(peer), peer, names[peer]);
    });
  }
  std::vector<Channel*> channels() const { return channels_.entries(); }
  bool routes(Rank peer, const Worker& worker) const { return &worker_for(peer) == &worker; }

  void activate(Channel& channel);
  void deactivate(Channel& channel);
  bool any_active() const { return any_active_.load(std::memory_order_acquire); }
  std::vector<Channel*> active() const;

  // Null in a window that has no workers.
  Signals* signals() const { return signals_.get(); }

  // A gate of this rank has opened: lets through what waited there. Takes the workers' locks.
  void revisit();

  Tallies& tallies(const Worker& worker) { return tallies_[worker.context.index]; }
  void add_tallies(Totals& totals) const;

  WindowState state;
  const Progression names;
  bool lone_copies_by_rdma = false;

 private:
  // The same on both sides, so that acknowledgements can ride on batches going the other way.
  Worker& worker_for(Rank peer) const {
    if (workers_.size() == 1) return *workers_[0];
    return *workers_[(state.config.window % workers_.size() + state.rank + peer) %
                     workers_.size()];
  }

  std::span<const std::unique_ptr<Worker>> workers_;
  std::vector<Tallies> tallies_;  // each under its worker's lock
  RankTable<Channel> channels_;
  std::unique_ptr<Signals> signals_;
  mutable Mutex active_mutex_;
  List<Channel, &Channel::active_link> active_;
  std::atomic<bool> any_active_{false};
  bool open_ = false;
};

}  // namespace sluice
