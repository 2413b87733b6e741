// What the tag of a message says. It fits the 48 bits that cxi allows.
#pragma once

#include <cstdint>

namespace sluice::ofi {

struct Tag {
  static constexpr uint64_t kAllBits = (uint64_t{1} << 25) - 1;
  static constexpr uint32_t kNobody = kAllBits >> 1;

  static Tag of(uint64_t bits) {
    return {static_cast<uint32_t>((bits & kAllBits) >> 1), bits % 2 != 0};
  }
  uint64_t bits() const { return uint64_t{interface} << 1 | uint64_t{fragment}; }

  uint32_t interface;  // which of the receiving rank's
  bool fragment;
};

}  // namespace sluice::ofi
