// Asks all ranks of a window whether any of them computes, which tells a late rank from a deadlock.
// The assist threads answer. Both the question and the answer go to all ranks, down a binomial tree
// from whichever rank starts them.
#pragma once

#include "opal/channel/signals.h"

namespace sluice {

class Inquiry final : public Queued {
 public:
  Inquiry(WorkerContext& context, const WindowState& state, Signals& signals, Rank size)
      : context_(context), state_(state), signals_(signals), size_(size) {}

  // These take the lock of the signals.
  void ask();
  // A rank that has said that it computes, since that time.
  std::optional<Rank> computing_since(Nanos time) const;
  void close();

  // The caller of these holds that lock. The first may run inside the interface's callback.
  void receive(const wire::Header& header);
  void serve() override;

 private:
  struct Broadcast {
    uint32_t rounds_due = 0;  // it is to be passed on at distances below 2 to this power
    std::array<Nanos, kMostRounds> quiet_until{};
  };

  void pass_on(Broadcast& broadcast, wire::Kind kind);

  WorkerContext& context_;
  const WindowState& state_;
  Signals& signals_;
  const Rank size_;
  Broadcast question_;
  Broadcast answer_;
  Rank computing_ = 0;
  std::optional<Nanos> answered_at_;
};

}  // namespace sluice
