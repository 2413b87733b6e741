// Per-rank state that is made on first use. It is found with one load among few ranks, and with two
// among many, where a slot for each would cost too much.
#pragma once

#include <array>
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
  static constexpr Rank kFewRanks = 1024;

  RankTable(Rank ranks, LockLevel level)
      : flat_(ranks <= kFewRanks ? ranks : 0),
        index_(ranks <= kFewRanks ? 0 : (ranks + kPageRanks - 1) / kPageRanks),
        mutex_(level) {}

  T* find(Rank rank) const {
    if (index_.empty()) return flat_[rank].load(std::memory_order_acquire);
    const Page* page = index_[rank / kPageRanks].load(std::memory_order_acquire);
    return page ? (*page)[rank % kPageRanks].load(std::memory_order_acquire) : nullptr;
  }

  // `make` returns a std::unique_ptr<T>, and must not use this table.
  template <class Make>
  T& find_or_make(Rank rank, Make make) {
    if (T* found = find(rank)) return *found;
    const Guard guard(mutex_);
    if (T* found = find(rank)) return *found;
    Slot& slot = slot_of(rank);
    T* entry = entries_.emplace_back(make()).get();
    slot = entry;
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
  static constexpr Rank kPageRanks = 16;  // small, since a rank's peers may lie far apart
  using Slot = std::atomic<T*>;
  using Page = std::array<Slot, kPageRanks>;

  Slot& slot_of(Rank rank) {
    if (index_.empty()) return flat_[rank];
    std::atomic<Page*>& page = index_[rank / kPageRanks];
    if (!page.load()) page = pages_.emplace_back(std::make_unique<Page>()).get();
    return (*page.load())[rank % kPageRanks];
  }

  std::vector<Slot> flat_;
  std::vector<std::atomic<Page*>> index_;
  mutable Mutex mutex_;
  std::vector<std::unique_ptr<Page>> pages_;
  std::vector<std::unique_ptr<T>> entries_;
};

}  // namespace sluice
