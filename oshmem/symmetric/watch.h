// Waiting for, and testing, variables of this PE.
#pragma once

#include "oshmem/symmetric/c_api.h"

namespace sluice::shmem {

// Looks at the variables, as often as it is asked to.
class Watcher {
 public:
  explicit Watcher(const struct sluice_shmem_watch& watch);

  // Whether a wait is over: the quorum is met, or no variable is included.
  bool look();
  // What sluice_shmem_watch returns, as of the last look.
  size_t answer() const { return answer_; }

 private:
  bool included(size_t index) const { return !watch_.excluded || !watch_.excluded[index]; }
  bool satisfied(size_t index) const;
  bool look_for_all();
  bool look_for_any();
  bool look_for_some();

  const struct sluice_shmem_watch& watch_;
  size_t first_open_ = 0;  // those before it are excluded, or were seen satisfied
  size_t answer_ = 0;
};

}  // namespace sluice::shmem
