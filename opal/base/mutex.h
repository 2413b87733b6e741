// The lock for short sections, within a process or in memory that processes share.
#pragma once

#include <atomic>
#include <cstdint>

namespace sluice {

inline void spin_hint() {
#if defined(__x86_64__)
  __builtin_ia32_pause();
#elif defined(__aarch64__)
  asm volatile("yield");
#endif
}

// All zeros is unlocked. A holder waits for no peer, except for work that the peer has begun and
// needs nothing to finish.
class Mutex {
 public:
  // For a lock that is probably free; try_lock() looks before it writes.
  bool grab() { return held_.exchange(1, std::memory_order_acquire) == 0; }
  bool try_lock() { return held_.load(std::memory_order_relaxed) == 0 && grab(); }

  // Outlasts a short section of a running holder. For a lock whose holder may be stopped or dead.
  bool try_lock_spinning() { return grab() || spin(); }

  void lock() {
    if (!grab()) [[unlikely]] {
      contend();
    }
  }

  // No fence between the store and the load, which halves the cost of a section. A sleeper that
  // this misses wakes by its timeout.
  void unlock() {
    held_.store(0, std::memory_order_release);
    if (sleepers_.load(std::memory_order_relaxed) != 0) [[unlikely]] {
      wake();
    }
  }

 private:
  bool spin();
  void contend();
  [[gnu::cold]] void wake() noexcept;

  std::atomic<uint32_t> held_{0};
  std::atomic<uint32_t> sleepers_{0};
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
