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
  Access access() const;

  void lock();
  void unlock();
  void lock_all();
  void unlock_all();
  void start();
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
  void set_access(Access access);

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
