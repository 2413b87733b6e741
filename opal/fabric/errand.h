// What an origin asks a neighbour to do with a long run of the neighbour's memory.
#pragma once

#include <chrono>

#include "opal/base/mutex.h"
#include "opal/reduce/effect.h"

namespace sluice {

// How long the origin lets the target do nothing.
using Patience = std::chrono::nanoseconds;

// A put, a get or an accumulate. The addresses are the target's.
struct Errand {
  Effect effect;
  uint64_t address;
  uint64_t guard = 0;  // of the Mutex around an accumulate

  // For the target: the part of an accumulate that begins `start` bytes in.
  void reduce(uint64_t start, Bytes operands) const {
    const Guard held(*reinterpret_cast<Mutex*>(guard));
    kernel_for(effect, operands.size())(reinterpret_cast<std::byte*>(address + start),
                                        operands.data(), operands.size());
  }
};

}  // namespace sluice
