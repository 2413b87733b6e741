// The memory and control words of a window that this rank can load and store: its own, and with a
// segment those of the host's other ranks.
#pragma once

#include <algorithm>
#include <array>
#include <cstdlib>
#include <memory>
#include <optional>

#include "opal/engine/window_group.h"
#include "opal/memory/control.h"

namespace sluice {

class HostMemory {
 public:
  // The size of the segment for a rank with local peers.
  static uint64_t segment_bytes(const WindowGroup& group);

  // Without a segment. `given` is the application's memory, if the flavor has any.
  HostMemory(const WindowGroup& group, std::byte* given);
  // Without `reserve`, pages are taken when they are first touched.
  HostMemory(const WindowGroup& group, const Descriptor& segment, bool reserve);

  // A rank's position among the local ranks, which include this one.
  std::optional<size_t> place_of(Rank rank) const;
  size_t own_place() const { return own_place_; }
  size_t size() const { return ranks_.size(); }
  Rank rank_at(size_t place) const { return ranks_[place]; }

  std::byte* base(size_t place) const { return bases_[place]; }
  Control& control(size_t place) const { return controls_[place]; }
  Arrivals& arrivals(size_t place) const { return arrivals_[place]; }
  // WindowGroup::front_end_bytes of zeros at first, from the start of a cache line.
  std::byte* front_end_memory() const { return front_end_memory_; }

 private:
  struct alignas(kCacheLine) Line {
    std::array<std::byte, kCacheLine> bytes{};
  };
  struct Freer {
    void operator()(std::byte* memory) const { std::free(memory); }
  };

  static uint64_t head_bytes(const WindowGroup& group);
  void find_in_head(std::byte* head);
  static std::vector<uint64_t> plan(const WindowGroup& group);
  void allocate(uint64_t bytes, uint64_t alignment);

  std::vector<Rank> ranks_;
  size_t own_place_ = 0;
  std::vector<std::byte*> bases_;
  Control* controls_ = nullptr;
  Arrivals* arrivals_ = nullptr;
  std::byte* front_end_memory_ = nullptr;

  Mapping segment_;
  std::vector<Line> private_head_;  // without a segment
  std::unique_ptr<std::byte, Freer> allocated_;
};

}  // namespace sluice
