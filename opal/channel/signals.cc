#include "opal/channel/signals.h"

#include <algorithm>

namespace sluice {

Sender& Signals::sender_to(Rank peer) {
  return senders_.try_emplace(peer, context_, state_, names_[peer]).first->second;
}

const Sender& Signals::send_round(uint32_t round, Rank peer) {
  const Guard guard(mutex());
  Sender& sender = sender_to(peer);
  sender.send_notice(wire::Kind::kSignal, round);
  return sender;
}

void Signals::announce_loss() {
  const Guard guard(mutex());
  for (Rank distance = 1; distance < names_.size(); distance *= 2) {
    const auto peer = static_cast<Rank>((state_.rank + distance) % names_.size());
    if (peer != state_.loss->rank) sender_to(peer).send_loss();
  }
  context_.queues.wake_assist_if_needed();
}

void Signals::check_peers(bool probe) {
  const Guard guard(mutex());
  for (auto& [peer, sender] : senders_) {
    if (std::string reason = sender.failure(probe); !reason.empty()) {
      state_.loss.note({peer, Loss::Kind::kUnreachable, std::move(reason)});
    }
  }
}

bool Signals::close() {
  const Guard guard(mutex());
  context_.queues.due.remove(*this);
  return std::ranges::all_of(senders_, [](const auto& entry) { return entry.second.drained(); });
}

void Signals::receive(const wire::Header& header) {
  if (header.kind == wire::Kind::kNotice) {
    if (!state_.rules) return;
    state_.rules->receive_notice(header);
    context_.queues.due.add(*this);
  } else if (header.sequence < rounds_heard_.size()) {
    ++rounds_heard_[header.sequence];
  }
}

void Signals::serve() {
  state_.rules->answer_notices();
  context_.queues.wake_assist_if_needed();
}

}  // namespace sluice
