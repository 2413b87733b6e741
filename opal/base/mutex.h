// The lock for short sections, within a process or in memory that processes share.
#pragma once

#include <algorithm>
#include <array>
#include <atomic>
#include <cstdint>

#include "opal/base/debug.h"

namespace sluice {

inline void spin_hint() {
#if defined(__x86_64__)
  __builtin_ia32_pause();
#elif defined(__aarch64__)
  asm volatile("yield");
#endif
}

// The order of locks. A thread may wait for a lock only if all that it holds are further down this
// list. It may try any lock.
enum class LockLevel : uint8_t {
  kLeaf,          // a window's atomicity lock, and all under which no other is taken
  kPeerTable,     // making a channel, or the epoch state of a peer
  kWorker,        // a worker, with its channels and buffers
  kTargetTable,   // making a target, or the straight targets of a route
  kWindowList,    // the windows of the process
  kRegistration,  // registering one region
  kStart,         // starting the workers
  kEpochs,        // a window's epochs and hints
  kLockOrder,     // the remote locks that have been asked for, and not yet awaited
  kTestLoop,      // timing a loop of calls that only test
};

// How many locks of each level this thread holds. Only debug builds count.
inline thread_local std::array<int, static_cast<size_t>(LockLevel::kTestLoop) + 1> locks_held{};

inline bool holds_no_lock(LockLevel up_to = LockLevel::kTestLoop) {
  return std::all_of(locks_held.begin(), locks_held.begin() + static_cast<size_t>(up_to) + 1,
                     [](int count) { return count == 0; });
}

// All zeros is an unlocked leaf. A holder never waits for a peer.
class Mutex {
 public:
  Mutex() = default;
  explicit Mutex(LockLevel level) : level_(level) {}

  bool try_lock() {
    if (held_.exchange(1, std::memory_order_acquire) != 0) return false;
    if constexpr (kDebug) ++locks_held[static_cast<size_t>(level_)];
    return true;
  }
  // Outlasts a short section of a running holder. For a lock whose holder may be stopped or dead.
  bool try_lock_spinning() { return try_lock() || spin(); }
  void lock() {
    SLUICE_ASSERT(holds_no_lock(level_));
    if (!try_lock()) [[unlikely]] {
      contend();
    }
  }
  // No fence between the store and the load, which halves the cost of a section. A sleeper that
  // this misses wakes by its timeout.
  void unlock() {
    SLUICE_ASSERT(held_here());
    if constexpr (kDebug) --locks_held[static_cast<size_t>(level_)];
    held_.store(0, std::memory_order_release);
    if (sleepers_.load(std::memory_order_relaxed) != 0) [[unlikely]] {
      wake();
    }
  }

  // A look before try_lock() leaves the cache line with the holder.
  bool busy() const { return held_.load(std::memory_order_relaxed) != 0; }
  // For assertions.
  bool held_here() const { return busy() && locks_held[static_cast<size_t>(level_)] > 0; }

 private:
  bool spin();
  void contend();
  [[gnu::cold]] void wake() noexcept;

  std::atomic<uint32_t> held_{0};
  std::atomic<uint16_t> sleepers_{0};
  LockLevel level_ = LockLevel::kLeaf;
};

class Guard {
 public:
  explicit Guard(Mutex& mutex) : mutex_(mutex) { mutex_.lock(); }
  Guard(const Guard&) = delete;
  Guard& operator=(const Guard&) = delete;
  ~Guard() { mutex_.unlock(); }

 private:
  Mutex& mutex_;
};

// For a lock that only some calls need, such as those that may have rival threads.
class GuardIf {
 public:
  GuardIf(bool needed, Mutex& mutex) : mutex_(needed ? &mutex : nullptr) {
    if (mutex_) mutex_->lock();
  }
  GuardIf(const GuardIf&) = delete;
  GuardIf& operator=(const GuardIf&) = delete;
  ~GuardIf() {
    if (mutex_) mutex_->unlock();
  }

 private:
  Mutex* mutex_;
};

}  // namespace sluice
