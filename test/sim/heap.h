// What each process holds of the heap. A program that links heap.cc has its allocations counted.
#pragma once

#include <cstdint>
#include <vector>
#include "test/sim/billing.h"

namespace sim {

struct HeapUse {
  int64_t now = 0;
  int64_t peak = 0;
};

// By process.
inline std::vector<HeapUse> heap_use;

}  // namespace sim
