#include "opal/memory/pool.h"

#include <algorithm>
#include <bit>
#include <new>

namespace sluice {
namespace {

size_t order_of(uint64_t bytes) { return std::bit_width((bytes - 1) / Pool::kSmallest); }

}  // namespace

Pool::Pool(uint64_t capacity, uint64_t largest)
    : capacity_(capacity / largest * largest),
      largest_(largest),
      slab_bytes_(std::max<uint64_t>(largest, 1 << 20)),
      sizes_(order_of(largest) + 1) {}

void Pool::add_slab() {
  Mapping memory(slab_bytes_);
  memory.keep_pages_small();
  std::byte* start = memory.start();
  const uint64_t offset = slab_offsets_[start] = slabs_.size() * slab_bytes_;
  const Buffer usable(start, std::min(slab_bytes_, capacity_ - offset));
  slabs_.push_back(
      {std::move(memory), std::make_shared<LazyRegistration>(usable, AccessMethod::kRdma)});
}

Buffer Pool::take(uint64_t bytes) {
  if (bytes > largest_) return {};
  const size_t order = order_of(bytes);
  std::byte* block = std::exchange(sizes_[order].spare, nullptr);
  if (!block) block = split_off(order);
  if (!block) {
    for (size_t other = 0; other < sizes_.size(); ++other) {
      if (std::byte* spare = std::exchange(sizes_[other].spare, nullptr)) merge_back(spare, other);
    }
    block = split_off(order);
  }
  if (!block) return {};
  in_use_ += kSmallest << order;
  return {block, kSmallest << order};
}

void Pool::give(Buffer buffer) {
  const size_t order = order_of(buffer.size());
  SLUICE_ASSERT(buffer.size() <= in_use_ && buffer.data() != sizes_[order].spare &&
                free_order_[offset_of(buffer.data()) / kSmallest] == 0);
  in_use_ -= buffer.size();
  if (std::byte* older = std::exchange(sizes_[order].spare, buffer.data())) {
    merge_back(older, order);
  }
}

std::byte* Pool::address_of(uint64_t offset) const {
  const uint64_t slab = offset >> std::countr_zero(slab_bytes_);
  return slabs_[slab].memory.start() + (offset & (slab_bytes_ - 1));
}

uint64_t Pool::offset_of(const std::byte* block) const {
  const auto [start, offset] = *std::prev(slab_offsets_.upper_bound(block));
  return offset + (block - start);
}

std::byte* Pool::split_off(size_t order) {
  size_t found = order;
  while (found < sizes_.size() && sizes_[found].free.empty()) ++found;
  uint64_t offset = touched_;
  if (found < sizes_.size()) {
    offset = offset_of(reinterpret_cast<std::byte*>(sizes_[found].free.pop()));
    free_order_[offset / kSmallest] = 0;
  } else {
    if (touched_ == capacity_) return nullptr;
    if (touched_ == slabs_.size() * slab_bytes_) add_slab();
    free_order_.resize((touched_ + largest_) / kSmallest);
    touched_ += largest_;
    --found;
  }
  while (found-- > order) mark_free(offset + (kSmallest << found), found);
  return address_of(offset);
}

void Pool::merge_back(std::byte* block, size_t order) {
  uint64_t offset = offset_of(block);
  for (; order + 1 < sizes_.size(); ++order) {
    const uint64_t buddy = offset ^ (kSmallest << order);
    if (free_order_[buddy / kSmallest] != order + 1) break;
    free_order_[buddy / kSmallest] = 0;
    sizes_[order].free.remove(*reinterpret_cast<Free*>(address_of(buddy)));
    offset = std::min(offset, buddy);
  }
  mark_free(offset, order);
}

void Pool::mark_free(uint64_t offset, size_t order) {
  free_order_[offset / kSmallest] = order + 1;
  sizes_[order].free.insert_after(nullptr, *new (address_of(offset)) Free);
}

}  // namespace sluice
