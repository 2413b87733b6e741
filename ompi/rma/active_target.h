// Fence and post/start/complete/wait. Nothing announces a post or the start of a fence epoch: a
// batch that comes too early waits at its target, and a local peer looks at shared memory. The
// engine's phase is the count of fences that a rank has passed.
#pragma once

#include <unordered_map>
#include "ompi/rma/access.h"

namespace sluice::rma {

// Each member of a group, as a rank of the window.
using Group = Progression;

class ActiveTarget {
 public:
  explicit ActiveTarget(Access& access)
      : access_(access),
        engine_(access.engine()),
        peers_(access.peers()),
        epochs_(access.epochs()) {}

  uint64_t rank_of(ProcessName name);
  // The application has a pointer to a local peer's memory. Its loads and stores cannot wait for
  // that peer as an operation does, so a fence or start does.
  void expect_loads_and_stores() { loads_and_stores_ = true; }
  void fence(bool no_precede, bool no_succeed);
  void start(Group targets);
  void complete();
  void post(Group origins);
  void wait();
  bool test();

 private:
  void fence_with_markers(uint32_t number);
  void meet_local_peers(uint32_t number);
  wire::Flags close_flags(wire::Flags flag) const;
  Handshake handshake_with(Rank origin);

  Access& access_;
  sluice::Window& engine_;
  Peers& peers_;
  Epochs& epochs_;
  Tests tests_;  // by MPI_Win_test
  Group targets_;
  Group origins_;
  std::unordered_map<ProcessName, Rank> irregular_ranks_;  // filled by the first group
  uint32_t marked_fences_ = 0;
  std::atomic<bool> loads_and_stores_{engine_.group().flavor == Flavor::kShared};
};

}  // namespace sluice::rma
