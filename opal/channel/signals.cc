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

void Signals::inquire() {
  const Guard guard(mutex());
  inquiry_.rounds_due = kRoundsPerStage;
  serve();
}

std::optional<Rank> Signals::computing_since(Nanos time) const {
  const Guard guard(mutex());
  return answered_at_ >= time ? std::optional(computing_) : std::nullopt;
}

// All ranks may start one at once, so a branch that has just been served is left out.
void Signals::pass_on(Broadcast& broadcast, wire::Kind kind) {
  constexpr Nanos kQuiet = 150 * kMillisecond;
  const uint32_t rounds = std::exchange(broadcast.rounds_due, 0);
  for (uint32_t round = 0; round < rounds && Rank{1} << round < names_.size(); ++round) {
    const Nanos now = context_.runtime.now();
    if (now < broadcast.quiet_until[round]) continue;
    broadcast.quiet_until[round] = now + kQuiet;
    sender_to((state_.rank + (Rank{1} << round)) % names_.size())
        .send_notice(wire::Header{.sequence = computing_, .phase = round, .kind = kind});
  }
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

void Signals::receive(const wire::Header& header) {
  if (header.kind == wire::Kind::kNotice) {
    if (!state_.rules) return;
    state_.rules->receive_notice(header);
    context_.queues.due.add(*this);
  } else if (header.kind == wire::Kind::kSignal) {
    if (header.sequence < rounds_heard_.size()) ++rounds_heard_[header.sequence];
  } else if (header.phase < kRoundsPerStage && header.sequence < names_.size()) {
    const Nanos now = context_.runtime.now();
    if (header.kind == wire::Kind::kComputing) {
      computing_ = header.sequence;
      answered_at_ = now;
      answer_.rounds_due = std::max(answer_.rounds_due, header.phase);
    } else if (state_.control->computes(now)) {
      computing_ = state_.rank;
      answer_.rounds_due = kRoundsPerStage;
    } else {
      inquiry_.rounds_due = std::max(inquiry_.rounds_due, header.phase);
    }
    context_.queues.due.add(*this);
  }
}

void Signals::serve() {
  if (state_.rules) state_.rules->answer_notices();
  pass_on(inquiry_, wire::Kind::kInquiry);
  pass_on(answer_, wire::Kind::kComputing);
  context_.queues.wake_assist_if_needed();
}

}  // namespace sluice
