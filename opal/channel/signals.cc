#include "opal/channel/signals.h"

#include <algorithm>

#include "opal/channel/worker.h"

namespace sluice {

Signals::Signals(Worker& home, WindowState& state, const Progression& names)
    : worker(home),
      tree(state.rank, names.size()),
      mutex_(home.mutex),
      state_(state),
      names_(names) {}

Sender& Signals::sender_to(Rank peer) {
  return senders_.try_emplace(peer, worker.context, state_, names_[peer]).first->second;
}

const Sender& Signals::send_round(uint32_t round, Rank peer) {
  const Guard guard(mutex_);
  Sender& sender = sender_to(peer);
  sender.send_notice(wire::Kind::kSignal, round);
  return sender;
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
    const auto peer = static_cast<Rank>((state_.rank + distance) % names_.size());
    if (peer != state_.loss->rank) sender_to(peer).send_loss();
  }
  worker.wake_assist_if_needed();
}

void Signals::check_peers(bool probe) {
  const Guard guard(mutex_);
  for (auto& [peer, sender] : senders_) {
    if (std::string reason = sender.failure(probe); !reason.empty()) {
      state_.loss.note({peer, Loss::Kind::kUnreachable, std::move(reason)});
    }
  }
}

bool Signals::close() {
  const Guard guard(mutex_);
  worker.due_signals.remove(*this);
  return std::ranges::all_of(senders_, [](const auto& entry) { return entry.second.drained(); });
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
    sender_to(peer).send_notice({.sequence = notice.grant,
                                  .fences = notice.version,
                                  .kind = wire::Kind::kLockTree,
                                  .flags = notice.flags});
  });
  worker.wake_assist_if_needed();
}

}  // namespace sluice
