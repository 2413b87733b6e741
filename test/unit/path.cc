// The choice of path. docs/architecture.md has the same table in words.
#include "opal/engine/path.h"

#include "test/unit/support.h"

namespace sluice {
namespace {

TEST(Path, FollowsTheTable) {
  using enum Locality;
  using enum Extent;
  using enum Path;
  constexpr OpKind kPut{Action::kPut}, kGet{Action::kGet};
  constexpr OpKind kAdd{Action::kAccumulate, Element::kInt64, Op::kSum};
  constexpr OpKind kAddBytes{Action::kAccumulate, Element::kInt8, Op::kSum};
  constexpr OpKind kSwap{Action::kCompareSwap, Element::kInt32};
  constexpr uint64_t kKi = 1024, kGi = kKi * kKi * kKi;
  constexpr int64_t kNever = Settings::kNever;
  // A route is the locality, dynamic, native atomics, and osc_sluice_rdma_threshold.
  const struct {
    Route route;
    OpKind kind;
    uint64_t bytes;
    Extent extent;
    Path path;
  } rows[] = {
      {{kMapped}, kPut, 8, kLone, kLoadStore},
      {{kMapped}, kGet, kGi, kContiguous, kLoadStore},
      {{kMapped}, kAdd, kGi, kScattered, kLoadStore},
      {{kMapped, true, false, 0}, kPut, 8, kContiguous, kLoadStore},
      {{kSameHost}, kPut, 32 * kKi - 1, kLone, kBatch},
      {{kSameHost}, kPut, 32 * kKi, kContiguous, kSingleCopy},
      {{kSameHost, true}, kGet, 32 * kKi, kContiguous, kSingleCopy},
      {{kSameHost}, kGet, kGi, kScattered, kBatch},
      {{kSameHost}, kAdd, kGi, kContiguous, kBatch},
      {{kRdmaNetwork}, kPut, 16 * kKi - 1, kContiguous, kBatch},
      {{kRdmaNetwork}, kPut, 16 * kKi, kContiguous, kRdma},
      {{kRdmaNetwork, true}, kGet, 16 * kKi, kContiguous, kRdma},
      {{kRdmaNetwork}, kPut, kGi, kScattered, kBatch},
      {{kRdmaNetwork}, kPut, 16 * kKi, kLongBlocks, kRdma},
      {{kRdmaNetwork}, kGet, 16 * kKi - 1, kLongBlocks, kBatch},
      {{kRdmaNetwork}, kAdd, kGi, kLongBlocks, kBatch},
      {{kRdmaNetwork, true}, kPut, kGi, kLongBlocks, kBatch},
      {{kSameHost}, kPut, kGi, kLongBlocks, kBatch},
      {{kRdmaNetwork}, kGet, 8, kLone, kRdma},
      {{kRdmaNetwork, true}, kGet, 8, kLone, kBatch},
      {{kRdmaNetwork}, kSwap, 4, kLone, kBatch},
      {{kRdmaNetwork}, kAdd, kGi, kContiguous, kBatch},
      {{kMessageNetwork}, kPut, kGi, kContiguous, kBatch},
      {{kMessageNetwork}, kGet, 8, kLone, kBatch},
      {{kMessageNetwork, false, false, 1000}, kPut, 999, kLone, kBatch},
      {{kMessageNetwork, false, false, 1000}, kPut, 1000, kContiguous, kRdma},
      {{kSameHost, false, false, 0}, kGet, 1, kContiguous, kSingleCopy},
      {{kSameHost, false, false, kNever}, kPut, kGi, kContiguous, kBatch},
      {{kRdmaNetwork, false, false, kNever}, kPut, 8, kLone, kBatch},
      {{kMapped, false, true}, kSwap, 4, kContiguous, kNativeAtomic},
      {{kMapped, false, true}, kAddBytes, 8, kContiguous, kLoadStore},
      {{kMessageNetwork, false, true}, kAdd, 64, kScattered, kNativeAtomic},
      {{kRdmaNetwork, false, true}, kAddBytes, 8, kContiguous, kBatch},
      {{kSameHost, false, true}, kPut, kGi, kContiguous, kRdma},
  };
  for (const auto& row : rows) {
    EXPECT_EQ(choose_path(row.route, row.kind, row.bytes, row.extent), row.path)
        << "row " << &row - rows;
  }
}

}  // namespace
}  // namespace sluice
