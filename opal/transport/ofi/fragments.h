// A message that no receive buffer holds travels in fragments, which may arrive in any order.
#pragma once

#include <unordered_map>
#include <vector>

#include "opal/transport/transport.h"

namespace sluice::ofi {

// What the tag of a message says. It fits the 48 bits of cxi's.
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

// Comes before each fragment's bytes.
struct FragmentHead {
  uint64_t message;  // no other sender uses this number
  uint32_t total;
  uint32_t offset;
};

class Reassembly {
 public:
  // Gives the receiver the message that this fragment completes, if any.
  void add(Bytes fragment, Receiver& receiver);

 private:
  struct Partial {
    std::vector<std::byte> bytes;
    size_t arrived = 0;
  };

  std::unordered_map<uint64_t, Partial> partials_;
};

}  // namespace sluice::ofi
