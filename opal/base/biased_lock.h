// A lock between one thread that takes it all the time, with plain stores, and another that seldom
// does. The second pays for the ordering of both, with a barrier on every CPU of the process.
#pragma once

#include <atomic>

namespace sluice {

// Neither side ever waits: the other may be off its CPU.
class BiasedLock {
 public:
  bool try_enter() {
    inside_.store(true, std::memory_order_relaxed);
    std::atomic_signal_fence(std::memory_order_seq_cst);
    if (!claimed_.load(std::memory_order_acquire)) [[likely]] {
      return true;
    }
    leave();
    return false;
  }
  void leave() { inside_.store(false, std::memory_order_release); }

  // The other side claims any number of locks, publishes once, uses those it has won, and releases
  // them all. The process must have called prepare().
  static void prepare();
  void claim() { claimed_.store(true, std::memory_order_relaxed); }
  static void publish_claims();
  bool won() const { return !inside_.load(std::memory_order_acquire); }
  void release() { claimed_.store(false, std::memory_order_release); }

 private:
  std::atomic<bool> inside_{false};
  std::atomic<bool> claimed_{false};
};

}  // namespace sluice
