// For a front end whose fence orders all operations on a target, whatever their paths.
//
// A fence only counts. Each target's `open_in` says which fence it has caught up with, and the
// first operation on it after a fence waits for those that it could overtake. A transfer outside
// the batches can overtake more than a batch can, so each fence has two stamps.
#pragma once

#include "opal/engine/window.h"

namespace sluice {

class Ordering {
 public:
  void fence() { fences_.fetch_add(1); }

  bool allows(const Target& target, bool outside_batches) const {
    return target.open_in.load(std::memory_order_relaxed) >= stamp(outside_batches);
  }
  // Comes before each operation that has not taken the fast path.
  void before(Window& window, Target& target, bool outside_batches) {
    if (allows(target, outside_batches)) return;
    const uint64_t reached = stamp(outside_batches);
    await_earlier(window, target, outside_batches);
    target.open_in = reached;
  }

 protected:
  ~Ordering() = default;

 private:
  virtual void await_earlier(Window& window, Target& target, bool outside_batches) = 0;

  uint64_t stamp(bool outside_batches) const {
    return 2 * fences_.load(std::memory_order_relaxed) + outside_batches;
  }

  std::atomic<uint64_t> fences_{1};
};

}  // namespace sluice
