// The first rank that a window has lost. No operation on the window succeeds after that.
#pragma once

#include <atomic>
#include <string>

#include "opal/base/failure.h"
#include "opal/base/mutex.h"
#include "opal/base/values.h"

namespace sluice {

struct Loss {
  // What other ranks are told of the reason.
  enum class Kind : uint8_t { kUnreachable, kNoDescriptors, kFailedItself };

  Rank rank = 0;
  Kind kind = Kind::kUnreachable;
  std::string reason;
};

// Any thread may call anything.
class FirstLoss {
 public:
  void note(Loss loss) {
    const Guard guard(mutex_);
    if (noted()) return;
    loss_ = std::move(loss);
    noted_.store(true, std::memory_order_release);
  }
  void hear(Rank teller, Rank lost, Loss::Kind kind);

  bool noted() const { return noted_.load(std::memory_order_acquire); }
  // Once it is noted.
  const Loss* operator->() const { return &loss_; }

 private:
  std::atomic<bool> noted_{false};
  Mutex mutex_;
  Loss loss_;
};

inline void FirstLoss::hear(Rank teller, Rank lost, Loss::Kind kind) {
  note({lost, kind,
        kind == Loss::Kind::kNoDescriptors  ? "it is out of descriptors (ulimit -n)"
        : kind == Loss::Kind::kFailedItself ? "it is out of memory or address space (ulimit -v)"
                                            : text("rank ", teller, " has given it up")});
}

}  // namespace sluice
