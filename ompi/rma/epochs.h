// Which epochs one rank has open on one window, and which calls that allows. It sends nothing.
// A refused call fails with Cause::kSync and changes nothing.
#pragma once

#include <atomic>
#include <cstdint>

namespace sluice::rma {

class Epochs {
 public:
  enum class Access : uint8_t { kNone, kFence, kGroup, kLocks, kLockAll };

  // Changes whenever targets that were open stop being so. Needs no lock.
  uint64_t number() const { return number_.load(std::memory_order_acquire); }
  // Needs no lock.
  bool passive() const { return passive_.load(std::memory_order_relaxed); }
  Access access() const {
    return explicit_ == Access::kNone && fenced_ ? Access::kFence : explicit_;
  }

  // Whether an access epoch of any kind may begin.
  bool idle() const { return explicit_ == Access::kNone && !fence_used_; }

  void lock() {
    if (locks_ == 0) begin(Access::kLocks);
    ++locks_;
  }
  void unlock() {
    if (--locks_ == 0) set_access(Access::kNone);
  }
  void lock_all() { begin(Access::kLockAll); }
  void unlock_all();
  void start() { begin(Access::kGroup); }
  void complete();
  void post();
  void require_posted() const;
  void end_exposure() { posted_ = false; }
  // Returns whether operations were issued since the last fence.
  bool fence(bool opens_next);
  void note_fence_operation() { fence_used_ = true; }
  void require_all_closed() const;

 private:
  void require_no_access() const;
  void require_no_exposure() const;
  void begin(Access access) {
    if (!idle()) require_no_access();
    set_access(access);
  }
  void set_access(Access access) {
    explicit_ = access;
    passive_.store(access == Access::kLocks || access == Access::kLockAll,
                   std::memory_order_relaxed);
    number_.store(number() + 1, std::memory_order_release);
  }

  std::atomic<uint64_t> number_{1};
  std::atomic<bool> passive_{false};
  Access explicit_ = Access::kNone;  // never kFence
  uint32_t locks_ = 0;
  bool posted_ = false;
  // A fence opens an epoch only if operations follow it, so until then other epochs may begin.
  bool fenced_ = false;
  bool fence_used_ = false;
};

}  // namespace sluice::rma
