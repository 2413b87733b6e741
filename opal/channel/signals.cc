#include "opal/channel/signals.h"

#include <algorithm>

#include "opal/channel/worker.h"

namespace sluice {

Signals::Signals(Worker& home, Exposure& exposure, const Progression& names)
    : worker(home),
      tree(exposure.rank, names.size()),
      mutex_(home.mutex),
      exposure_(exposure),
      names_(names) {}

Courier& Signals::courier_to(Rank peer) {
  return couriers_.try_emplace(peer, worker.station, exposure_, names_[peer]).first->second;
}

const Courier& Signals::send_round(uint32_t round, Rank peer) {
  const Guard guard(mutex_);
  Courier& courier = courier_to(peer);
  courier.send_notice(wire::Kind::kSignal, round);
  return courier;
}

bool Signals::mode_unsettled() const {
  const Guard guard(mutex_);
  return tree.unsettled();
}

LockMode Signals::mode_held() const {
  const Guard guard(mutex_);
  return tree.held_here();
}

void Signals::announce_loss() {
  const Guard guard(mutex_);
  for (Rank distance = 1; distance < names_.size(); distance *= 2) {
    const auto peer = static_cast<Rank>((exposure_.rank + distance) % names_.size());
    if (peer != exposure_.loss->rank) courier_to(peer).send_loss();
  }
  worker.wake_assist_if_needed();
}

void Signals::check_peers(bool probe) {
  const Guard guard(mutex_);
  for (auto& [peer, courier] : couriers_) {
    if (std::string reason = courier.failure(probe); !reason.empty()) {
      exposure_.loss.note({peer, Loss::Kind::kUnreachable, std::move(reason)});
    }
  }
}

bool Signals::close() {
  const Guard guard(mutex_);
  worker.due_signals.remove(*this);
  return std::ranges::all_of(couriers_, [](const auto& entry) { return entry.second.drained(); });
}

void Signals::receive(const wire::Header& header) {
  if (header.kind == wire::Kind::kLockTree) {
    tree.receive(header.source, {header.flags, header.sequence, header.fences});
    worker.due_signals.add(*this);
  } else if (header.sequence < rounds_heard_.size()) {
    ++rounds_heard_[header.sequence];
  }
}

void Signals::serve() {
  tree.step([this](Rank peer, LockTree::Notice notice) {
    courier_to(peer).send_notice({.sequence = notice.grant,
                                  .fences = notice.version,
                                  .kind = wire::Kind::kLockTree,
                                  .flags = notice.flags});
  });
  worker.wake_assist_if_needed();
}

}  // namespace sluice
