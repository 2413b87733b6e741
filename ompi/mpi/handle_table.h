// What Sluice keeps for some of MPI's handles, found without a lock.
#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <mutex>
#include <type_traits>

namespace sluice::mpi {

// Any thread may call anything. Entries are used again but never freed, so a search may cross one
// that is being removed.
template <class Handle, class Value>
class HandleTable {
 public:
  static constexpr unsigned kBits = 10;
  static constexpr int kBuckets = 1 << kBits;

  [[gnu::always_inline]] Value* find(Handle handle) const {
    const Entry* entry = buckets_[bucket_of(handle)].load(std::memory_order_acquire);
    while (entry && entry->handle.load(std::memory_order_acquire) != handle) entry = entry->next;
    return entry ? entry->value.load(std::memory_order_acquire) : nullptr;
  }

  // Replaces what the handle had: MPI may give it out again before its last owner is removed.
  void set(Handle handle, Value* value) {
    const std::lock_guard guard(mutex_);
    std::atomic<Entry*>& bucket = buckets_[bucket_of(handle)];
    Entry* chosen = nullptr;
    for (Entry* entry = bucket; entry; entry = entry->next) {
      if (entry->handle == handle || (!chosen && !entry->value)) chosen = entry;
    }
    if (!chosen) bucket = chosen = new Entry{handle, nullptr, bucket};
    chosen->handle = handle;
    chosen->value = value;
  }

  // Returns whether the handle had that value.
  bool remove(Handle handle, const Value* value) {
    const std::lock_guard guard(mutex_);
    for (Entry* entry = buckets_[bucket_of(handle)]; entry; entry = entry->next) {
      if (entry->value != value) continue;
      entry->value = nullptr;
      entry->handle = Handle{};
      return true;
    }
    return false;
  }

  // Removes every value, and gives each to `visit`.
  template <class Visit>
  void clear(Visit visit) {
    for (const std::atomic<Entry*>& bucket : buckets_) {
      for (Entry* entry = bucket; entry; entry = entry->next) {
        if (Value* value = entry->value.exchange(nullptr)) visit(value);
      }
    }
  }

 private:
  struct Entry {
    std::atomic<Handle> handle;
    std::atomic<Value*> value;
    Entry* next;
  };

  static uint32_t bucket_of(Handle handle) {
    constexpr uint32_t kGoldenRatio = 0x9e3779b1;
    if constexpr (std::is_pointer_v<Handle>) {
      return static_cast<uint32_t>(reinterpret_cast<uintptr_t>(handle)) * kGoldenRatio >>
             (32 - kBits);
    } else {
      return static_cast<uint32_t>(handle) * kGoldenRatio >> (32 - kBits);
    }
  }

  std::array<std::atomic<Entry*>, kBuckets> buckets_{};
  std::mutex mutex_;
};

}  // namespace sluice::mpi
