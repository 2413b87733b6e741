// The one choice of the path that an operation takes to its target.
#pragma once

#include "opal/base/settings.h"
#include "opal/reduce/op_kind.h"

namespace sluice {

enum class Path : uint8_t { kLoadStore, kSingleCopy, kRdma, kNativeAtomic, kBatch };

// Where a target's memory is, as its origin sees it.
enum class Locality : uint8_t {
  kMapped,
  kSameHost,
  kRdmaNetwork,
  kMessageNetwork,  // such as TCP, where UCX emulates RDMA
};

// What is the same for all operations on one target.
struct Route {
  Locality locality = Locality::kMapped;
  bool dynamic = false;
  bool native_atomics = false;
  int64_t rdma_threshold = Settings::kAuto;
};

inline constexpr uint64_t kLongBlock = 4 << 10;

enum class Extent : uint8_t {
  kScattered,   // some side has a layout with short blocks
  kLongBlocks,  // some side has a layout, and no block is below kLongBlock
  kContiguous,
  kLone,  // contiguous, and all that a flush finds outstanding
};

// The size from which a contiguous put or get to memory that is not mapped leaves the batches.
constexpr uint64_t least_one_sided(const Route& route) {
  if (route.rdma_threshold != Settings::kAuto) return route.rdma_threshold;
  if (route.locality == Locality::kRdmaNetwork) return 16 << 10;
  return route.locality == Locality::kSameHost ? 32 << 10 : Settings::kNever;
}

// A path that needs a key falls back on batches, or on load and store, if none can be had.
constexpr Path choose_path(const Route& route, OpKind kind, uint64_t bytes, Extent extent) {
  const uint32_t width = packed_bytes(kind.element);
  if (kind.atomic() && route.native_atomics && (width == 4 || width == 8))
    return Path::kNativeAtomic;
  if (route.locality == Locality::kMapped) return Path::kLoadStore;
  if (kind.atomic() || extent == Extent::kScattered || route.rdma_threshold == Settings::kNever) {
    return Path::kBatch;
  }
  if (extent == Extent::kLongBlocks) {
    // A write to a dynamic window lands whole or not at all, which only its owner can see to.
    const bool by_rdma = route.locality == Locality::kRdmaNetwork && !route.dynamic;
    return by_rdma && bytes >= least_one_sided(route) ? Path::kRdma : Path::kBatch;
  }
  if (bytes >= least_one_sided(route)) {
    // A channel keeps one key, and native atomics need that of RDMA.
    const bool by_kernel = route.locality == Locality::kSameHost && !route.native_atomics;
    return by_kernel ? Path::kSingleCopy : Path::kRdma;
  }
  // A dynamic window's key would cost the round trip that RDMA is to save.
  const bool lone =
      extent == Extent::kLone && route.locality == Locality::kRdmaNetwork && !route.dynamic;
  return lone ? Path::kRdma : Path::kBatch;
}

}  // namespace sluice
