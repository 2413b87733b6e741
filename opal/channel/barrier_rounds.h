// The messages of a window's dissemination barriers. Each round is only counted: the nth barrier
// has passed a round once that has been heard n times.
#pragma once

#include "opal/channel/signals.h"

namespace sluice {

class BarrierRounds {
 public:
  static constexpr uint32_t kStages = 3;  // each with kMostRounds rounds of its own

  explicit BarrierRounds(Signals& signals) : signals_(signals) {}

  // Takes the lock of the signals. Returns the sender to wait for.
  const Sender& send(uint32_t round, Rank peer) {
    const Guard guard(signals_.mutex());
    Sender& sender = signals_.sender_to(peer);
    sender.send_notice(wire::Kind::kSignal, round);
    return sender;
  }
  void receive(uint32_t round) {
    if (round < heard_.size()) ++heard_[round];
  }
  uint32_t heard(uint32_t round) const { return heard_[round]; }

 private:
  Signals& signals_;
  std::array<std::atomic<uint32_t>, size_t{kStages} * kMostRounds> heard_{};
};

}  // namespace sluice
