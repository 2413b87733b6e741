// Who is known to hold the locks of one window: from a flush, which forces the grant, until the
// unlock is called.
#pragma once

#include <map>
#include <vector>

#include "ompi/rma/lock_word.h"
#include "test/sim/verdict.h"

namespace sim {

class Holders {
 public:
  explicit Holders(int ranks) : by_target_(ranks) {}

  void granted(int origin, int target, sluice::rma::LockMode mode) {
    constexpr auto kShared = sluice::rma::LockMode::kShared;
    for (const auto& [other, held] : by_target_[target]) {
      require(other == origin || (mode == kShared && held == kShared), "ranks ", origin, " and ",
              other, " both hold the lock of rank ", target, ", and not both shared");
    }
    by_target_[target][origin] = mode;
  }

  void released(int origin, int target) { by_target_[target].erase(origin); }
  void released_all(int origin) {
    for (auto& holders : by_target_) holders.erase(origin);
  }

 private:
  std::vector<std::map<int, sluice::rma::LockMode>> by_target_;
};

}  // namespace sim
