#include "opal/channel/inquiry.h"

#include <algorithm>

namespace sluice {

void Inquiry::ask() {
  const Guard guard(signals_.mutex());
  question_.rounds_due = kMostRounds;
  serve();
}

std::optional<Rank> Inquiry::computing_since(Nanos time) const {
  const Guard guard(signals_.mutex());
  return answered_at_ >= time ? std::optional(computing_) : std::nullopt;
}

void Inquiry::close() {
  const Guard guard(signals_.mutex());
  context_.queues.due.remove(*this);
}

// All ranks may start a broadcast at once, so a branch that has just been served is left out.
void Inquiry::pass_on(Broadcast& broadcast, wire::Kind kind) {
  constexpr Nanos kQuiet = 150 * kMillisecond;
  const uint32_t rounds = std::exchange(broadcast.rounds_due, 0);
  for (uint32_t round = 0; round < rounds && Rank{1} << round < size_; ++round) {
    const Nanos now = context_.runtime.now();
    if (now < broadcast.quiet_until[round]) continue;
    broadcast.quiet_until[round] = now + kQuiet;
    signals_.send_notice((state_.rank + (Rank{1} << round)) % size_,
                         wire::Header{.sequence = computing_, .phase = round, .kind = kind});
  }
}

void Inquiry::receive(const wire::Header& header) {
  if (header.phase >= kMostRounds || header.sequence >= size_) return;
  const Nanos now = context_.runtime.now();
  if (header.kind == wire::Kind::kComputing) {
    computing_ = header.sequence;
    answered_at_ = now;
    answer_.rounds_due = std::max(answer_.rounds_due, header.phase);
  } else if (state_.control->computes(now)) {
    computing_ = state_.rank;
    answer_.rounds_due = kMostRounds;
  } else {
    question_.rounds_due = std::max(question_.rounds_due, header.phase);
  }
  context_.queues.due.add(*this);
}

void Inquiry::serve() {
  pass_on(question_, wire::Kind::kInquiry);
  pass_on(answer_, wire::Kind::kComputing);
  context_.queues.wake_assist_if_needed();
}

}  // namespace sluice
