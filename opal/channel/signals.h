// Sends the messages of a window that belong to no channel, and have no order and no body. All of
// them go through one worker.
#pragma once

#include <bit>
#include <map>

#include "opal/base/progression.h"
#include "opal/channel/sender.h"

namespace sluice {

// Doubling a distance so many times covers any window.
inline constexpr uint32_t kMostRounds = std::bit_width(kMaxRanks);

class Signals final : public Queued {
 public:
  Signals(WorkerContext& context, WindowState& state, const Progression& names)
      : context_(context), state_(state), names_(names) {}

  // These need no lock.
  Mutex& mutex() const { return context_.mutex; }
  size_t worker_index() const { return context_.index; }
  void serve_at_next_poll() { context_.queues.reminders.set(*this, true); }

  // These take the lock.
  // Notes a loss if a peer has become unreachable. `probe` is as in Endpoint::probe.
  void check_peers(bool probe);
  // Returns whether the transport has let go of all messages.
  bool close();

  // The caller of these holds the lock.
  Sender& sender_to(Rank peer);
  void send_notice(Rank peer, const wire::Header& notice) { sender_to(peer).send_notice(notice); }
  // Gives the front end a notice from its peer. It may run inside the interface's callback.
  void receive_notice(const wire::Header& notice);
  // Lets the front end send its notices.
  void serve() override;

 private:
  WorkerContext& context_;
  WindowState& state_;
  const Progression& names_;
  std::map<Rank, Sender> senders_;
};

}  // namespace sluice
