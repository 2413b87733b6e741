// The memory that one rank exposes in one window.
#pragma once

#include <map>

#include "opal/memory/layout.h"
#include "opal/memory/registration.h"

namespace sluice {

// The caller holds the window's atomicity lock.
class Regions {
 public:
  // Dynamic: no memory yet, and offsets are addresses.
  Regions() = default;
  explicit Regions(std::span<std::byte> memory);

  // Another process's memory, which this one maps. It has no keys.
  static Regions of_local_peer(std::span<std::byte> memory);
  // From now on, memory that could not be registered is not tried again.
  void keep_failures() { retries_ = false; }

  void attach(std::span<std::byte> memory);
  // By access method. The caller cancels those that it is given, once it has dropped the lock.
  using Registrations = std::array<std::shared_ptr<LazyRegistration>, 2>;
  Registrations detach(const std::byte* start);
  // Needs no lock, as nothing else uses the regions any more.
  void cancel_registrations();

  std::byte* base() const { return base_; }

  bool covers(uint64_t offset, uint64_t bytes) {
    return recent_.covers(offset, bytes) || search(offset, bytes);
  }
  // Offsets that covers() is sure to accept until the next detach, for a loop to keep in registers.
  struct Starts {
    uint64_t first;
    uint64_t count;

    bool include(uint64_t offset) const { return offset - first < count; }
  };
  Starts likely_starts(uint64_t bytes) const {
    return {recent_.start, bytes <= recent_.bytes ? recent_.bytes - bytes + 1 : 0};
  }
  // Each block has `footprint` bytes. Blocks may lie in different regions.
  bool covers(const Run& run, uint64_t footprint);

  // Of the region around `offset`, or null if there is none. It may have yet to be run.
  std::shared_ptr<LazyRegistration> registration(uint64_t offset, AccessMethod method);

 private:
  struct Interval {
    uint64_t start = 0;
    uint64_t bytes = 0;

    bool covers(uint64_t offset, uint64_t length) const {
      return offset - start <= bytes && length <= bytes - (offset - start);
    }
  };
  struct Region {
    uint64_t bytes;
    Registrations by_method{};
  };
  using Map = std::map<uint64_t, Region>;

  Map::iterator around(uint64_t offset);
  bool search(uint64_t offset, uint64_t bytes);

  std::byte* base_ = nullptr;
  bool retries_ = true;
  Interval recent_;  // a region that is still attached
  Map regions_;
  std::map<uint64_t, uint64_t> empty_;  // how many empty regions are attached at each address
};

}  // namespace sluice
