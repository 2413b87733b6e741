// The messages of a window that belong to no channel: the rounds of a barrier, the front end's
// notices, the news of a lost rank, and the question whether any rank computes. All go through one
// worker.
#pragma once

#include <bit>
#include <map>
#include "opal/base/progression.h"
#include "opal/channel/sender.h"

namespace sluice {

class Signals final : public Queued {
 public:
  static constexpr uint32_t kRoundsPerStage = std::bit_width(kMaxRanks);  // a barrier has up to 3

  Signals(WorkerContext& context, WindowState& state, const Progression& names)
      : context_(context), state_(state), names_(names) {}

  // These need no lock.
  Mutex& mutex() const { return context_.mutex; }
  size_t worker_index() const { return context_.index; }
  uint32_t rounds_heard(uint32_t round) const { return rounds_heard_[round]; }
  void serve_at_next_poll() { context_.queues.reminders.set(*this, true); }

  // These take the lock.
  // Returns the sender to wait for.
  const Sender& send_round(uint32_t round, Rank peer);
  // Tells the ranks at distances 1, 2, 4 and so on. Each passes it on, so all that live will hear.
  void announce_loss();
  // Asks all ranks whether they compute. Their assist threads answer.
  void inquire();
  // A rank that has said so since that time.
  std::optional<Rank> computing_since(Nanos time) const;
  // Notes a loss if a peer has become unreachable. `probe` is as in Endpoint::probe.
  void check_peers(bool probe);
  // Returns whether the transport has let go of all messages.
  bool close();

  // The caller of these holds the lock. The first may run inside the interface's callback.
  void receive(const wire::Header& header);
  void send_notice(Rank peer, const wire::Header& notice) { sender_to(peer).send_notice(notice); }
  void serve() override;

 private:
  // A message for all ranks, which goes down a binomial tree from each that starts it.
  struct Broadcast {
    uint32_t rounds_due = 0;
    std::array<Nanos, kRoundsPerStage> quiet_until{};
  };

  Sender& sender_to(Rank peer);
  void pass_on(Broadcast& broadcast, wire::Kind kind);

  WorkerContext& context_;
  WindowState& state_;
  const Progression& names_;
  std::map<Rank, Sender> senders_;
  std::array<std::atomic<uint32_t>, 3 * kRoundsPerStage> rounds_heard_{};
  Broadcast inquiry_;
  Broadcast answer_;
  Rank computing_ = 0;
  std::optional<Nanos> answered_at_;
};

}  // namespace sluice
