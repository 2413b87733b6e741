#include "opal/channel/channel_set.h"

namespace sluice {

ChannelSet::ChannelSet(const ChannelConfig& config, Rank rank, Control& control, Regions regions,
                       Progression member_names, std::span<const std::unique_ptr<Worker>> workers)
    : state{config, rank, &control, std::move(regions), {}},
      names(std::move(member_names)),
      workers_(workers),
      tallies_(workers.size()),
      channels_(workers.empty() ? 0 : names.size()) {
  if (workers.empty()) return;
  signals_ = std::make_unique<Signals>(*workers[config.window % workers.size()], state, names);
}

ChannelSet::~ChannelSet() { close(); }

void ChannelSet::open() {
  open_ = true;
  for (const auto& worker : workers_) {
    const Guard guard(worker->mutex);
    worker->enlist(*this);
  }
}

bool ChannelSet::close() {
  if (!std::exchange(open_, false)) return true;
  for (const auto& worker : workers_) {
    const Guard guard(worker->mutex);
    worker->delist(*this);
  }
  bool released = !signals_ || signals_->close();
  for (Channel* channel : channels()) {
    const Guard guard(channel->mutex);
    channel->disconnect();
    released &= channel->transfers.drop_keys() && channel->sender.drained();
  }
  state.regions.forget_registrations();
  return released;
}

void ChannelSet::activate(Channel& channel) {
  const Guard guard(active_mutex_);
  active_.add(channel);
  any_active_.store(true, std::memory_order_release);
}

void ChannelSet::deactivate(Channel& channel) {
  const Guard guard(active_mutex_);
  active_.remove(channel);
  any_active_.store(!active_.empty(), std::memory_order_release);
}

std::vector<Channel*> ChannelSet::active() const {
  std::vector<Channel*> listed;
  const Guard guard(active_mutex_);
  for (Channel* channel = active_.front(); channel; channel = decltype(active_)::next(*channel)) {
    listed.push_back(channel);
  }
  return listed;
}

void ChannelSet::revisit() {
  for (const auto& worker : workers_) {
    const Guard guard(worker->mutex);
    worker->revisit();
  }
}

void ChannelSet::add_tallies(Totals& totals) const {
  for (const Tallies& tallies : tallies_) totals += tallies;
}

}  // namespace sluice
