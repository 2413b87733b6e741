// The memory of the read cache: lines of a fixed size, in sets of eight. A line's place follows
// from a hash of its name, and the least recently used one of a set makes room.
#pragma once

#include "opal/memory/mapping.h"
#include "opal/wire/format.h"

namespace sluice::cache {

inline constexpr uint64_t kLineBytes = 4096;

struct LineName {
  uint64_t source = 0;  // stands for one rank's memory in one window; zero for none
  uint64_t number = 0;  // its offset there, in lines

  bool operator==(const LineName&) const = default;
};

// All zeros is an unused line.
struct Line {
  enum class State : uint8_t {
    kNamed,   // it has no data, and only counts misses
    kFilled,  // it has data, or will have once `in_flight` is false
  };

  LineName name;
  uint64_t stamp;   // it is current while its source has the same
  uint64_t period;  // of the cache, so that a line from before the last news is replaced first
  Nanos filled_at;
  Nanos used_at;
  uint16_t misses;     // while it is only named
  uint16_t wear;       // grows with each hit
  uint16_t last_read;  // where in it the last hit was
  State state;
  bool in_flight;  // a reply may still write its data, so it must not be replaced
};

// As a reply brings it.
struct LineData {
  wire::LineExtent extent;
  std::array<std::byte, kLineBytes> bytes;
};

class Lines {
 public:
  // Takes no more memory than that, and only as lines are used.
  explicit Lines(uint64_t most_bytes);

  Line* find(LineName name) const;
  // Gives that name to a line of its set, with the rest zero. Null if all are in flight.
  Line* replace(LineName name, uint64_t period);
  LineData& data_of(const Line& line) const { return data_[&line - lines_]; }

 private:
  static constexpr size_t kWays = 8;

  std::span<Line, kWays> set_of(LineName name) const;

  uint64_t sets_;
  Mapping memory_;
  Line* lines_;
  LineData* data_;
};

}  // namespace sluice::cache
