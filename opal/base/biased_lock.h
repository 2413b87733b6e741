// A lock between one thread that takes it all the time, with plain stores, and another that seldom
// does. The second pays for the ordering of both, with a barrier on every CPU of the process.
#pragma once

#include <atomic>

namespace sluice {

// Neither side ever waits: the other may be off its CPU.
class BiasedLock {
 public:
  bool try_enter() {
    state_.store(State::kInside, std::memory_order_relaxed);
    std::atomic_signal_fence(std::memory_order_seq_cst);
    if (!claimed_.load(std::memory_order_acquire)) [[likely]] {
      return true;
    }
    leave();
    return false;
  }
  void leave() { state_.store(State::kUsed, std::memory_order_release); }

  // False where the kernel lacks membarrier, or a sandbox forbids it.
  static bool supported();
  // Comes before the first claim. It blocks for some 20 ms, as the kernel waits for all its CPUs.
  static void prepare();
  static bool prepared();
  void claim() { claimed_.store(true, std::memory_order_relaxed); }
  static void publish_claims();
  bool won() const { return state_.load(std::memory_order_acquire) != State::kInside; }
  void release() { claimed_.store(false, std::memory_order_release); }

  // Whether the first side has been inside since this was last called.
  bool take_use() {
    State seen = state_.load(std::memory_order_relaxed);
    if (seen == State::kUsed) state_.compare_exchange_strong(seen, State::kUnused);
    return seen != State::kUnused;
  }
  // For a user that holds some other lock instead.
  void note_use() { leave(); }

 private:
  enum class State : uint8_t { kUnused, kInside, kUsed };

  std::atomic<State> state_{State::kUnused};
  std::atomic<bool> claimed_{false};
};

}  // namespace sluice
