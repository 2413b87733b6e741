// The messages of a window that belong to no channel: the rounds of a barrier, the lock tree's
// notices, and the news of a lost rank. All go through one worker.
#pragma once

#include <bit>
#include <map>

#include "opal/base/progression.h"
#include "opal/channel/sender.h"
#include "opal/channel/lock_tree.h"

namespace sluice {

class Worker;

// Any thread may call anything. These take the worker's lock, except where noted.
class Signals {
 public:
  Signals(Worker& home, WindowState& state, const Progression& names);

  // Returns the sender to wait for.
  const Sender& send_round(uint32_t round, Rank peer);
  // Needs no lock.
  uint32_t rounds_heard(uint32_t round) const { return rounds_heard_[round]; }

  // Runs `change` on the tree or one of its waiters, and sends what is then due.
  template <class Change>
  void change_tree(Change change) {
    const Guard guard(mutex_);
    change();
    serve();
  }
  // Takes the lock only if the mode has been recalled.
  void leave_mode() {
    if (tree.leave()) change_tree([] {});
  }
  bool mode_unsettled() const;
  LockMode mode_held() const;

  // Tells the ranks at distances 1, 2, 4 and so on. Each passes it on, so all that live will hear.
  void announce_loss();
  // Notes a loss if a peer has become unreachable. `probe` is as in Endpoint::probe.
  void check_peers(bool probe);
  // Returns whether the transport has let go of all messages.
  bool close();

  // For the worker, which holds its lock. The first may run inside the interface's callback.
  void receive(const wire::Header& header);
  void serve();

  Worker& worker;
  LockTree tree;
  Link<Signals> due_link;

 private:
  Sender& sender_to(Rank peer);

  Mutex& mutex_;  // the worker's
  WindowState& state_;
  const Progression& names_;
  std::map<Rank, Sender> senders_;
  std::array<std::atomic<uint32_t>, std::bit_width(kMaxRanks)> rounds_heard_{};
};

}  // namespace sluice
