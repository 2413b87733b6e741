// The simulated transport. It takes every liberty that opal/transport/transport.h allows, and fails
// the run when the engine takes one that it does not.
#pragma once

#include <unordered_map>

#include "opal/transport/transport.h"
#include "test/sim/ledger.h"
#include "test/sim/scheduler.h"

namespace sim {

// Odds are "one in so many", and zero means never.
struct Weather {
  sluice::LinkKind link = sluice::LinkKind::kRdma;  // between hosts
  Delays delays;                                    // each drawn alone, so anything may overtake
  int lingering_odds = 0;                           // a call keeps its buffer, and ends later
  int backlog_odds = 0;  // a call is refused until its interface is polled again
  int refusal_odds = 0;  // of a registration, a key, a put or a get
  uint64_t least_zero_copy = sluice::kNoZeroCopy;
};

class Network {
 public:
  Network(Scheduler& scheduler, const Weather& weather, Ledger ledger);

  // `wake` is called when one of the process's interfaces has something for it.
  std::unique_ptr<sluice::Transport> attach(int process, Scheduler::Action wake);

  uint64_t messages() const { return messages_; }
  // For when all processes have ended.
  void require_settled() const;

 private:
  class Transport;
  class Interface;
  class Endpoint;
  class Registration;

  bool happens(int odds) { return odds > 0 && scheduler_.random.one_in(odds); }
  void later(Scheduler::Action action);
  // The memory that a one-sided call reaches at this moment.
  std::byte* resolve(uint64_t key, uint64_t address, size_t bytes) const;

  Scheduler& scheduler_;
  Weather weather_;
  Ledger ledger_;
  std::vector<Interface*> interfaces_;  // an address is a position here
  std::unordered_map<uint64_t, std::span<std::byte>> registered_;
  uint64_t keys_ = 0;
  uint64_t messages_ = 0;
  uint64_t unlanded_puts_ = 0;
};

}  // namespace sim
