// The channels of one window, made on first use by either side.
#pragma once

#include "opal/base/rank_table.h"
#include "opal/channel/barrier_rounds.h"
#include "opal/channel/channel.h"
#include "opal/channel/inquiry.h"

namespace sluice {

// Any thread may call anything.
class ChannelSet final : Forwarder {
 public:
  // A window whose ranks all map each other has no workers.
  ChannelSet(const ChannelConfig& config, Rank rank, Control& control, Regions regions,
             Progression names, std::span<WorkerContext* const> workers);

  // No worker serves the set any more. Takes their locks. Returns whether the transport has let go
  // of all channels; if it has not, the set must outlive the workers' interfaces.
  bool close();

  WindowState& state() { return state_; }
  Rank size() const { return names_.size(); }
  // These three are null without workers.
  Signals* signals() const { return signals_.get(); }
  BarrierRounds* barrier_rounds() const { return barrier_rounds_.get(); }
  Inquiry* inquiry() const { return inquiry_.get(); }
  // Tells the ranks at distances 1, 2, 4 and so on of the window's loss. Each passes it on, so all
  // that live will hear.
  void announce_loss();

  Channel& channel(Rank peer, wire::ChannelKind kind = wire::ChannelKind::kStraight) {
    return channel_on(worker_for(peer), peer, kind);
  }
  std::vector<Channel*> channels() const { return channels_.entries(); }
  bool any_active() const { return state_.active.any(); }
  std::vector<Channel*> active() const;

  // For the worker `worker`, which holds its lock.
  void deliver(size_t worker, const wire::Header& header, Bytes body);

  void add_tallies(Totals& totals) const;

 private:
  bool forward(size_t worker, Rank local_peer, Message& batch) override;
  void deliver_signal(const wire::Header& header);
  Channel& channel_on(size_t worker, Rank peer, wire::ChannelKind kind);
  // The same on both sides, so that acknowledgements can ride on batches going the other way.
  size_t worker_for(Rank peer) const {
    if (workers_.size() == 1) return 0;
    return (state_.config.window % workers_.size() + state_.rank + peer) % workers_.size();
  }

  WindowState state_;
  const Progression names_;
  std::span<WorkerContext* const> workers_;
  std::vector<Tallies> tallies_;  // each under its worker's lock
  RankTable<Channel> channels_;
  std::unique_ptr<Signals> signals_;
  std::unique_ptr<BarrierRounds> barrier_rounds_;
  std::unique_ptr<Inquiry> inquiry_;
};

}  // namespace sluice
