// Buffers of power-of-two sizes from one arena of fixed size, which is what enforces the budget.
#pragma once

#include <vector>

#include "opal/base/list.h"
#include "opal/memory/mapping.h"
#include "opal/memory/registration.h"

namespace sluice {

using Buffer = std::span<std::byte>;

// A buddy allocator. The arena is touched from its start, only as far as is needed.
class Pool {
 public:
  static constexpr uint64_t kSmallest = 256;

  enum class Readers : uint8_t { kOwner, kNeighbours };

  // `largest` is a power of two, and at most `capacity`.
  Pool(uint64_t capacity, uint64_t largest, Readers readers = Readers::kOwner);

  // Of at least `bytes`, or empty when there is no room.
  Buffer take(uint64_t bytes);
  void give(Buffer buffer);

  uint64_t capacity() const { return capacity_; }
  uint64_t in_use() const { return in_use_; }
  // The arena, if neighbours can map it, or else null.
  const OfferedMemory* offered() const { return offered_.start() ? &offered_ : nullptr; }

  // The arena is registered a slab at a time, once each. Null if that failed.
  const Registration* registration(Buffer buffer, Registrar& registrar);
  void forget_registrations() { slabs_.clear(); }

 private:
  struct Free {
    Link<Free> link;
  };
  struct Size {
    List<Free, &Free::link> free;
    std::byte* spare = nullptr;  // kept unmerged, as the same size is usually asked for next
  };
  struct Slab {
    bool tried = false;
    std::unique_ptr<Registration> registration;
  };

  // No buffer starts near the edge of a page. TCP copies a message to a few bytes past the start of
  // one, and on some CPUs a copy that moves so little within its pages takes fifteen times as long.
  static constexpr uint64_t kLead = 2048 + kSmallest / 2;

  std::byte* address_of(uint64_t offset) const;
  uint64_t offset_of(const std::byte* block) const;
  std::byte* split_off(size_t order);
  void merge_back(std::byte* block, size_t order);
  void mark_free(uint64_t offset, size_t order);

  uint64_t capacity_;
  uint64_t largest_;
  uint64_t slab_bytes_;  // a power of two
  // Slabs share no page, or UCX would register each again together with all before it.
  uint64_t slab_pitch_;
  uint64_t touched_ = 0;
  uint64_t in_use_ = 0;
  OfferedMemory offered_;
  Mapping private_;
  std::byte* arena_ = nullptr;  // the start of one of those
  std::vector<Size> sizes_;
  std::vector<uint8_t>
      free_order_;  // per smallest block: 1 + its order if a free block starts here
  std::vector<Slab> slabs_;
};

}  // namespace sluice
