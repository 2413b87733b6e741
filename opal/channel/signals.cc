#include "opal/channel/signals.h"

#include <algorithm>

namespace sluice {

Sender& Signals::sender_to(Rank peer) {
  return senders_.try_emplace(peer, context_, state_, names_[peer]).first->second;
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
  context_.queues.reminders.set(*this, false);
  return std::ranges::all_of(senders_, [](const auto& entry) { return entry.second.drained(); });
}

void Signals::receive_notice(const wire::Header& notice) {
  if (!state_.rules) return;
  state_.rules->receive_notice(notice);
  context_.queues.due.add(*this);
}

void Signals::serve() {
  if (state_.rules) state_.rules->answer_notices();
  context_.queues.wake_assist_if_needed();
}

}  // namespace sluice
