#include "opal/channel/channel_set.h"

namespace sluice {

ChannelSet::ChannelSet(const ChannelConfig& config, Rank rank, Control& control, Regions regions,
                       Progression names, std::span<WorkerContext* const> workers)
    : state_{config, rank, &control, std::move(regions), {}},
      names_(std::move(names)),
      workers_(workers),
      tallies_(workers.size()),
      channels_(LockLevel::kPeerTable) {
  state_.forwarder = this;
  if (workers.empty()) return;
  WorkerContext& worker = *workers[config.window % workers.size()];
  signals_ = std::make_unique<Signals>(worker, state_, names_);
  barrier_rounds_ = std::make_unique<BarrierRounds>(*signals_);
  inquiry_ = std::make_unique<Inquiry>(worker, state_, *signals_, size());
}

void ChannelSet::announce_loss() {
  if (!signals_) return;
  const Guard guard(signals_->mutex());
  for (Rank distance = 1; distance < size(); distance *= 2) {
    const Rank peer = (state_.rank + distance) % size();
    if (peer != state_.loss->rank) signals_->sender_to(peer).send_loss();
  }
  workers_[signals_->worker_index()]->queues.wake_assist_if_needed();
}

// Two ranks have a forwarding channel on each worker, since a part stays on its batch's.
Channel& ChannelSet::channel_on(size_t worker, Rank peer, wire::ChannelKind kind) {
  const uint32_t key = (worker << 2 | static_cast<uint32_t>(kind)) * (kMaxRanks + 1) + peer;
  return channels_.find_or_make(key, [&] {
    return std::make_unique<Channel>(*workers_[worker], state_, tallies_[worker], peer,
                                     names_[peer], kind);
  });
}

bool ChannelSet::forward(size_t worker, Rank local_peer, Message& batch) {
  Channel& channel = channel_on(worker, local_peer, wire::ChannelKind::kForwarded);
  return !channel.batcher().stopped() && channel.outbox().forward(batch);
}

bool ChannelSet::close() {
  if (inquiry_) inquiry_->close();
  bool released = true;
  for (Channel* channel : channels()) {
    const Guard guard(channel->mutex());
    released &= channel->close();
  }
  if (signals_) released &= signals_->close();  // last, as a channel may ask for it to be served
  state_.regions.cancel_registrations();
  return released;
}

std::vector<Channel*> ChannelSet::active() const {
  std::vector<Channel*> listed;
  state_.active.for_each([&](Queued& each) { listed.push_back(static_cast<Channel*>(&each)); });
  return listed;
}

void ChannelSet::deliver_signal(const wire::Header& header) {
  switch (header.kind) {
    case wire::Kind::kSignal: barrier_rounds_->receive(header.sequence); break;
    case wire::Kind::kNotice: signals_->receive_notice(header); break;
    default: inquiry_->receive(header); break;
  }
}

void ChannelSet::deliver(size_t worker, const wire::Header& header, Bytes body) {
  if (header.source >= size()) return;
  if (header.kind == wire::Kind::kLoss) {
    if (header.sequence >= size()) return;
    state_.loss.hear(header.source, header.sequence, static_cast<Loss::Kind>(header.flags));
  } else if (header.kind >= wire::Kind::kSignal) {
    if (signals_->worker_index() == worker) deliver_signal(header);
  } else if (header.channel == wire::ChannelKind::kForwarded ||
             (header.channel < wire::ChannelKind::kForwarded &&
              worker_for(header.source) == worker)) {
    channel_on(worker, header.source, header.channel).receive(header, body);
  }
}

void ChannelSet::add_tallies(Totals& totals) const {
  for (const Tallies& tallies : tallies_) totals += tallies;
}

}  // namespace sluice
