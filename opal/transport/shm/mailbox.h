// What an interface shares with its local peers: two rings into which all of them write, and a way
// to wake it. Nothing in it belongs to one sender, so a host's memory grows with its ranks alone.
#pragma once

#include "opal/transport/fragments.h"
#include "opal/transport/shm/ring.h"

namespace sluice {

// All zeros is empty.
struct alignas(4096) Mailbox {
  static constexpr uint32_t kLongestWhole = 8 << 10;

  // Acknowledgements and locks have a ring to themselves, which no flood of batches can fill.
  using ShortRing = Ring<64, 512>;
  using LongRing = Ring<26, kLongestWhole + kLinePair>;

  // A longer message goes in several slots of the long ring. Each has this tag, and starts with a
  // FragmentHead.
  static constexpr uint16_t kFragmentTag = 1;

  // Not zero while the owner wants a datagram at the next message. Each sleep has another number.
  std::atomic<uint64_t> sleep;
  std::atomic<bool> closed;  // the owner has ended in good order
  ShortRing short_ring;
  LongRing long_ring;
};

static_assert(256 * sizeof(Mailbox) < 64 << 20);

}  // namespace sluice
