// Reduction kernels. None assumes alignment, and none writes a pair's padding.
#pragma once

#include <array>

#include "opal/reduce/element.h"

namespace sluice {

// Combines `bytes` of packed operands into the cells. A padded pair comes one at a time.
using Kernel = void (*)(std::byte* cells, const std::byte* operands, size_t bytes);

// The same for `count` single elements that lie `stride` apart.
using StridedKernel = void (*)(std::byte* cells, const std::byte* operands, size_t count,
                               ptrdiff_t stride);

struct Kernels {
  static constexpr size_t kWideBytes = 128;

  Kernel narrow = nullptr;  // for short runs; null where the op does not apply to the element
  Kernel wide = nullptr;    // vectorized, which only pays for longer runs
  StridedKernel strided = nullptr;  // only for reductions of numbers

  Kernel for_run(size_t bytes) const { return bytes < kWideBytes ? narrow : wide; }
};

enum class VectorUnit : uint8_t { kPortable, kAvx2, kAvx512 };

using KernelTable = std::array<std::array<Kernels, kOps>, kElements>;

VectorUnit widest_vector_unit();
KernelTable make_kernel_table(VectorUnit unit);

extern const KernelTable kKernelTable;  // for this CPU

inline const Kernels& kernels_for(Element element, Op op) {
  return kKernelTable[static_cast<size_t>(element)][static_cast<size_t>(op)];
}

}  // namespace sluice
