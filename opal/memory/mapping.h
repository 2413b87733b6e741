// Owners of descriptors and mappings, and the nameless files that a node's ranks share.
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

// A segment never has a name, so no kill can leave one behind. Peers open it through /proc while
// its maker keeps it open.
struct SegmentHandle {
  int32_t pid = 0;
  int32_t descriptor = -1;
  uint64_t device = 0;
  uint64_t inode = 0;
};

Descriptor make_segment(const std::string& directory, uint64_t bytes);
SegmentHandle handle_of(const Descriptor& segment);
Descriptor open_segment(const SegmentHandle& handle);
// Takes the pages now, on the caller's NUMA node, so that a full file system is an error and not
// a SIGBUS later.
void commit_pages(const Descriptor& segment, uint64_t offset, uint64_t bytes);

// Zeros that neighbours may map, for a shortcut that they can do without. Where the system refuses
// them, the start is null and the handle opens nothing.
class OfferedMemory {
 public:
  enum class Pages : uint8_t { kAtOnce, kWhenTouched };

  OfferedMemory() = default;
  OfferedMemory(const char* name, uint64_t bytes, Pages pages = Pages::kAtOnce);

  std::byte* start() const { return mapping_.start(); }
  uint64_t bytes() const { return bytes_; }
  SegmentHandle handle() const { return start() ? handle_of(file_) : SegmentHandle{}; }

 private:
  Descriptor file_;
  Mapping mapping_;
  uint64_t bytes_ = 0;
};

// Maps nothing if the offer cannot be taken.
Mapping map_offered(const SegmentHandle& handle, uint64_t bytes);

}  // namespace sluice
