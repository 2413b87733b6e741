// State for each of the ranks that are in use, made on first use. Its memory grows with its
// entries, and not with the job.
#pragma once

#include <atomic>
#include <memory>
#include <vector>
#include "opal/base/mutex.h"
#include "opal/base/values.h"

namespace sluice {

// Entries stay where they are until the table ends. Any thread may call anything.
template <class T>
class RankTable {
 public:
  explicit RankTable(LockLevel level) : mutex_(level) {}

  // A key is a rank, or a number made from one.
  T* find(uint32_t key) const {
    Slots* slots = slots_.load(std::memory_order_acquire);
    return slots ? probe(*slots, key).second : nullptr;
  }

  // `make` returns a std::unique_ptr<T>, and must not use this table.
  template <class Make>
  T& find_or_make(uint32_t key, Make make) {
    if (T* found = find(key)) return *found;
    const Guard guard(mutex_);
    if (T* found = find(key)) return *found;
    if (!slots_ || 2 * entries_.size() >= slots_.load()->size()) grow();
    T* entry = entries_.emplace_back(make()).get();
    insert(*slots_, key, entry);
    return *entry;
  }

  std::vector<T*> entries() const {
    const Guard guard(mutex_);
    std::vector<T*> all;
    all.reserve(entries_.size());
    for (const auto& entry : entries_) all.push_back(entry.get());
    return all;
  }

 private:
  struct Slot {
    std::atomic<T*> entry{nullptr};
    uint32_t key = 0;
  };
  using Slots = std::vector<Slot>;

  // The key's slot and entry, or else the empty slot that it would take.
  static std::pair<Slot*, T*> probe(Slots& slots, uint32_t key) {
    constexpr uint32_t kGoldenRatio = 0x9e3779b1;
    const uint32_t hash = key * kGoldenRatio;
    for (size_t at = hash * slots.size() >> 32;; at = (at + 1) & (slots.size() - 1)) {
      T* entry = slots[at].entry.load(std::memory_order_acquire);
      if (!entry || slots[at].key == key) return {&slots[at], entry};
    }
  }
  static void insert(Slots& slots, uint32_t key, T* entry) {
    Slot& slot = *probe(slots, key).first;
    slot.key = key;
    slot.entry.store(entry, std::memory_order_release);
  }
  void grow() {
    const Slots* old = slots_;
    Slots& larger = *all_slots_.emplace_back(std::make_unique<Slots>(old ? 2 * old->size() : 8));
    for (size_t at = 0; old && at < old->size(); ++at) {
      if (T* entry = (*old)[at].entry) insert(larger, (*old)[at].key, entry);
    }
    slots_ = &larger;
  }

  std::atomic<Slots*> slots_{nullptr};
  mutable Mutex mutex_;
  std::vector<std::unique_ptr<Slots>> all_slots_;  // a reader may still be in an older one
  std::vector<std::unique_ptr<T>> entries_;
};

}  // namespace sluice
