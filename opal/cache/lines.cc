#include "opal/cache/lines.h"

namespace sluice::cache {

Lines::Lines(uint64_t most_bytes)
    : sets_(std::max<uint64_t>(1, most_bytes / (kWays * (sizeof(Line) + sizeof(LineData))))),
      memory_(sets_ * kWays * (sizeof(Line) + sizeof(LineData))),
      lines_(reinterpret_cast<Line*>(memory_.start())),
      data_(reinterpret_cast<LineData*>(lines_ + sets_ * kWays)) {
  memory_.keep_pages_small();
}

// Multiples of the golden ratio spread a run of lines evenly, whatever its stride.
std::span<Line, Lines::kWays> Lines::set_of(LineName name) const {
  const uint64_t hash = name.number * 0x9e3779b97f4a7c15 + name.source * 0xbf58476d1ce4e5b9;
  const auto set = static_cast<uint64_t>(__uint128_t{hash} * sets_ >> 64);
  return std::span<Line, kWays>(lines_ + set * kWays, kWays);
}

Line* Lines::find(LineName name) const {
  const auto set = set_of(name);
  const auto found = std::ranges::find(set, name, &Line::name);
  return found == set.end() ? nullptr : &*found;
}

// Of the lines that hold nothing, the first is taken, so that pages are used again.
Line* Lines::replace(LineName name, uint64_t period) {
  const auto worth = [=](const Line& line) {
    return line.in_flight ? INT64_MAX : line.period == period ? line.used_at : INT64_MIN;
  };
  Line& least = *std::ranges::min_element(set_of(name), {}, worth);
  if (least.in_flight) return nullptr;
  least = {};
  least.name = name;
  return &least;
}

}  // namespace sluice::cache
