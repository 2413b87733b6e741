// Buffers of power-of-two sizes up to a fixed capacity, which is what enforces the budget.
#pragma once

#include <map>
#include <vector>

#include "opal/base/list.h"
#include "opal/memory/mapping.h"
#include "opal/memory/registration.h"

namespace sluice {

using Buffer = std::span<std::byte>;

// A buddy allocator. Its memory is mapped a slab at a time, and only as far as is needed.
class Pool {
 public:
  static constexpr uint64_t kSmallest = 256;

  // `largest` is a power of two, and at most `capacity`.
  Pool(uint64_t capacity, uint64_t largest);

  // Of at least `bytes`, or empty when there is no room. Fails if a slab cannot be mapped.
  Buffer take(uint64_t bytes);
  void give(Buffer buffer);

  uint64_t capacity() const { return capacity_; }
  uint64_t in_use() const { return in_use_; }

  // Of the slab that holds the buffer. It may have yet to be run.
  const std::shared_ptr<LazyRegistration>& registration(Buffer buffer) const {
    return slabs_[offset_of(buffer.data()) / slab_bytes_].registration;
  }

 private:
  struct Free {
    Link<Free> link;
  };
  struct Size {
    List<Free, &Free::link> free;
    std::byte* spare = nullptr;  // kept unmerged, as the same size is usually asked for next
  };
  struct Slab {
    Mapping memory;
    std::shared_ptr<LazyRegistration> registration;
  };

  std::byte* address_of(uint64_t offset) const;
  uint64_t offset_of(const std::byte* block) const;
  void add_slab();
  std::byte* split_off(size_t order);
  void merge_back(std::byte* block, size_t order);
  void mark_free(uint64_t offset, size_t order);

  uint64_t capacity_;
  uint64_t largest_;
  uint64_t slab_bytes_;  // a power of two
  uint64_t touched_ = 0;
  uint64_t in_use_ = 0;
  std::vector<Size> sizes_;
  std::vector<uint8_t>
      free_order_;  // per smallest block: 1 + its order if a free block starts here
  std::vector<Slab> slabs_;
  std::map<const std::byte*, uint64_t> slab_offsets_;  // by their starts
};

}  // namespace sluice
