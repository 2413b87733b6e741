// The one choice of the path that an operation takes to its target.
#pragma once

#include "opal/base/settings.h"
#include "opal/cache/read_cache.h"
#include "opal/reduce/op_kind.h"

namespace sluice {

enum class Path : uint8_t {
  kLoadStore,
  kMappedBatch,  // in a batch that the origin applies itself, by load and store
  kSingleCopy,   // by the kernel, to another process of this host
  kRdma,
  kNativeAtomic,
  kReadCache,    // and after a miss, the path that it would take without
  kBatch,        // in a batch for the target rank
  kRoutedBatch,  // in a batch for all ranks of the target's host
};

// Where a target's memory is, as its origin sees it.
enum class Locality : uint8_t {
  kMapped,
  kSameHost,
  kRdmaNetwork,
  kMessageNetwork,  // such as TCP, where RDMA is emulated with messages
};

// What is the same for all operations on one target.
struct Route {
  Locality locality = Locality::kMapped;
  bool dynamic = false;
  bool native_atomics = false;
  int64_t rdma_threshold = Settings::kAuto;
  // Zero unless the target's host has a routed batch. Else the size from which an operation is
  // worth a message of its own, and goes straight to its rank.
  uint64_t least_straight = 0;
  bool threads = false;
  bool cached = false;     // the target is on another host, and its window has the read cache on
  bool streaming = false;  // its memory is mapped, and accumulates to it come in a stream
};

// What has been issued towards a rank whose host has a routed batch, and may not have completed.
struct Outstanding {
  bool straight_writes = false;   // puts or atomics that went straight to the rank
  bool straight_atomics = false;  // the atomics among them
  bool routed = false;            // anything in the routed batches of its host
};

inline constexpr uint64_t kLongestStreamed = 64;
inline constexpr uint64_t kLongBlock = 4 << 10;

enum class Extent : uint8_t {
  kScattered,   // some side has a layout with short blocks
  kLongBlocks,  // some side has a layout, and no block is below kLongBlock
  kContiguous,
  kLone,  // contiguous, and all that a flush finds outstanding
  kFar,   // at an address too high for a routed record
};

namespace detail {

// The size from which a contiguous put or get to memory that is not mapped leaves the batches.
constexpr uint64_t least_one_sided(const Route& route) {
  if (route.rdma_threshold != Settings::kAuto) return route.rdma_threshold;
  if (route.locality == Locality::kRdmaNetwork) return 16 << 10;
  return route.locality == Locality::kSameHost ? 32 << 10 : Settings::kNever;
}

// An origin's atomics on a rank are one ordered stream. So they change between the routed and the
// straight batches only when those that they leave have none outstanding. No call waits for that.
constexpr bool stays_routed(const Route& route, OpKind kind, uint64_t bytes, Extent extent,
                            Outstanding outstanding) {
  if (route.least_straight == 0 || extent == Extent::kFar) return false;
  // Two threads could choose differently at the same moment.
  if (route.threads && (kind.atomic() || extent == Extent::kLone)) return true;
  if (extent == Extent::kLone) return false;  // the partner could only delay it
  const bool wants_straight = outstanding.straight_writes || bytes >= route.least_straight;
  if (!kind.atomic()) return !wants_straight && bytes < least_one_sided(route);
  return !outstanding.straight_atomics && (!wants_straight || outstanding.routed);
}

}  // namespace detail

// A path that needs a key falls back on batches, or on load and store, if none can be had.
constexpr Path choose_path(const Route& route, OpKind kind, uint64_t bytes, Extent extent,
                           Outstanding outstanding = {}) {
  if (route.cached && kind.action == Action::kGet && extent == Extent::kContiguous &&
      bytes <= cache::kLongestRead) {
    return Path::kReadCache;
  }
  if (detail::stays_routed(route, kind, bytes, extent, outstanding)) return Path::kRoutedBatch;
  const uint32_t width = packed_bytes(kind.element);
  if (kind.atomic() && route.native_atomics && (width == 4 || width == 8))
    return Path::kNativeAtomic;
  if (route.locality == Locality::kMapped) {
    const bool small = kind.action == Action::kAccumulate && extent == Extent::kContiguous &&
                       bytes <= kLongestStreamed;
    return route.streaming && small ? Path::kMappedBatch : Path::kLoadStore;
  }
  if (kind.atomic() || extent == Extent::kScattered || route.rdma_threshold == Settings::kNever) {
    return Path::kBatch;
  }
  // A write to a dynamic window lands whole or not at all, which only its owner can see to. And its
  // key would cost a lone operation the round trip that RDMA is to save.
  const bool keeps_key = route.locality == Locality::kRdmaNetwork && !route.dynamic;
  const bool is_long = bytes >= detail::least_one_sided(route);
  if (extent == Extent::kLongBlocks) return keeps_key && is_long ? Path::kRdma : Path::kBatch;
  // The end of an RDMA put would drop the whole cache.
  const bool drops_cache = route.cached && kind.action == Action::kPut;
  if (extent == Extent::kLone) return keeps_key && !drops_cache ? Path::kRdma : Path::kBatch;
  if (!is_long) return Path::kBatch;
  // A channel keeps one key, and native atomics need that of RDMA.
  const bool by_kernel = route.locality == Locality::kSameHost && !route.native_atomics;
  return by_kernel ? Path::kSingleCopy : Path::kRdma;
}

// The most bytes up to which all contiguous operations of that kind take `path`.
constexpr uint64_t most_bytes_on(Path path, const Route& route, OpKind kind,
                                 Outstanding outstanding = {}) {
  const auto takes_path = [&](uint64_t bytes) {
    return choose_path(route, kind, bytes, Extent::kContiguous, outstanding) == path;
  };
  if (!takes_path(1)) return 0;
  uint64_t most = 0;
  for (uint64_t bit = uint64_t{1} << 61; bit > 0; bit /= 2) {
    if (takes_path(most | bit)) most |= bit;
  }
  return most;
}

}  // namespace sluice
