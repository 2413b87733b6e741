// Owners of descriptors and mappings.
#pragma once

#include <string>
#include <utility>

#include "opal/base/values.h"

namespace sluice {

inline constexpr uint64_t kCacheLine = 64;
uint64_t page_bytes();

class Descriptor {
 public:
  explicit Descriptor(int number = -1) : number_(number) {}
  Descriptor(Descriptor&& other) noexcept : number_(std::exchange(other.number_, -1)) {}
  Descriptor& operator=(Descriptor other) noexcept {
    std::swap(number_, other.number_);
    return *this;
  }
  ~Descriptor();

  int number() const { return number_; }

 private:
  int number_;
};

class Mapping {
 public:
  Mapping() = default;
  // Of `file`, or without one private memory that costs nothing until it is touched.
  explicit Mapping(uint64_t bytes, uint64_t alignment = 1, const Descriptor& file = Descriptor());
  Mapping(Mapping&& other) noexcept
      : reserved_(std::exchange(other.reserved_, {})), start_(other.start_) {}
  Mapping& operator=(Mapping other) noexcept {
    std::swap(reserved_, other.reserved_);
    start_ = other.start_;
    return *this;
  }
  ~Mapping();

  std::byte* start() const { return start_; }
  // Otherwise the kernel may answer the first touch with a huge page.
  void keep_pages_small();

 private:
  std::span<std::byte> reserved_;
  std::byte* start_ = nullptr;
};

// Whether a load from the first and from the last byte would succeed. Neither does in a GPU's
// memory.
bool cpu_can_read(Bytes memory);

}  // namespace sluice
