// Pages that the GPU runtimes have lately said are the host's. Asking them costs many accumulates.
//
// A page may be unmapped and come back as GPU memory, and nothing tells of that. So the caller adds
// only pages that it knows to stay mapped, and forgets them all before that may end.
#pragma once

#include <array>

#include "opal/base/values.h"

namespace sluice::device {

// Any thread may call anything.
class HostPages {
 public:
  // False for no bytes, and for any that reach into a second page.
  [[gnu::always_inline]] bool contains(const void* address, uint64_t bytes) const {
    const uint64_t room = kPage - reinterpret_cast<uintptr_t>(address) % kPage;
    return bytes - 1 < room &&
           slots_[slot_of(address)].load(std::memory_order_relaxed) == entry_for(address);
  }
  void add(const void* address) {
    slots_[slot_of(address)].store(entry_for(address), std::memory_order_relaxed);
  }
  // Each call also empties one slot, so no entry lasts until its generation comes round again.
  void forget_all() {
    const uintptr_t ended = generation_.fetch_add(1, std::memory_order_relaxed);
    slots_[ended % kSlots].store(0, std::memory_order_relaxed);
  }

 private:
  static constexpr uintptr_t kPage = 4096;  // no system's is smaller
  static constexpr size_t kSlots = kPage / 4;

  static size_t slot_of(const void* address) {
    return reinterpret_cast<uintptr_t>(address) / kPage % kSlots;
  }
  // The page's address, with the generation in its low bits.
  uintptr_t entry_for(const void* address) const {
    return reinterpret_cast<uintptr_t>(address) / kPage * kPage +
           generation_.load(std::memory_order_relaxed) % kPage;
  }

  std::atomic<uintptr_t> generation_{0};
  std::array<std::atomic<uintptr_t>, kSlots> slots_{};
};

}  // namespace sluice::device
