// The memory and control words of a window that this rank can load and store: its own, and with a
// segment those of the node's other ranks.
#pragma once

#include <array>
#include <cstdlib>
#include <memory>
#include <optional>

#include "opal/engine/roster.h"
#include "opal/memory/control.h"

namespace sluice {

class Neighbourhood {
 public:
  // The size of the segment for a rank with neighbours.
  static uint64_t segment_bytes(const Roster& roster);

  // Without a segment. `given` is the application's memory, if the flavor has any.
  Neighbourhood(const Roster& roster, std::byte* given);
  // `sparse` leaves the window's pages to be taken when they are first touched.
  Neighbourhood(const Roster& roster, const Descriptor& segment, bool sparse);

  // A neighbour's position among the neighbours.
  std::optional<size_t> place_of(Rank rank) const;
  size_t own_place() const { return own_place_; }
  size_t size() const { return ranks_.size(); }
  Rank rank_at(size_t place) const { return ranks_[place]; }

  std::byte* base(size_t place) const { return bases_[place]; }
  Control& control(size_t place) const { return controls_[place]; }
  // Each rank writes only its own row of counts, which shares no cache line with another's.
  Handshake handshake(size_t target, size_t origin) const {
    return {&counts_[target * row_length_ + origin],
            &counts_[origin * row_length_ + size() + target]};
  }

 private:
  struct Private {
    Control control;
    std::array<std::atomic<uint32_t>, 2> counts{};
  };
  struct Freer {
    void operator()(std::byte* memory) const { std::free(memory); }
  };

  std::vector<Rank> ranks_;
  size_t own_place_ = 0;
  std::vector<std::byte*> bases_;
  Control* controls_ = nullptr;
  std::atomic<uint32_t>* counts_ = nullptr;
  size_t row_length_ = 0;

  Mapping segment_;
  std::unique_ptr<Private> private_;
  std::unique_ptr<std::byte, Freer> allocated_;
};

}  // namespace sluice
