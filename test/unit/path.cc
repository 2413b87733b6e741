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
      {{kRdmaNetwork, true, false, 0}, kGet, 8, kLone, kBatch},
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

TEST(Path, CachesOnlySmallGetsAndStreamsOnlySmallAccumulates) {
  using enum Extent;
  constexpr OpKind kGet{Action::kGet};
  constexpr OpKind kAdd{Action::kAccumulate, Element::kInt64, Op::kSum};
  constexpr OpKind kFetch{Action::kFetchAccumulate, Element::kInt64, Op::kNone};
  constexpr Route kCached{.locality = Locality::kRdmaNetwork, .cached = true};
  EXPECT_EQ(choose_path(kCached, kGet, 2048, kContiguous), Path::kReadCache);
  EXPECT_EQ(choose_path(kCached, kGet, 2049, kContiguous), Path::kBatch);
  EXPECT_EQ(choose_path(kCached, kGet, 8, kScattered), Path::kBatch);
  EXPECT_EQ(choose_path(kCached, kFetch, 8, kContiguous), Path::kBatch);
  EXPECT_EQ(choose_path(kCached, kGet, 8, kLone), Path::kRdma);
  EXPECT_EQ(choose_path(kCached, {Action::kPut}, 8, kLone), Path::kBatch);
  constexpr Route kStreaming{.streaming = true};
  EXPECT_EQ(most_bytes_on(Path::kMappedBatch, kStreaming, kAdd), kLongestStreamed);
  EXPECT_EQ(choose_path(kStreaming, kFetch, 8, kContiguous), Path::kLoadStore);
  EXPECT_EQ(choose_path(kStreaming, kAdd, 8, kScattered), Path::kLoadStore);
}

TEST(Path, KeepsToTheRoutedBatchUnlessAMessageOfItsOwnPays) {
  using enum Extent;
  using enum Path;
  constexpr OpKind kPut{Action::kPut};
  constexpr OpKind kAdd{Action::kAccumulate, Element::kInt64, Op::kSum};
  constexpr uint64_t kLong = 8192;
  constexpr Route kRouted{.locality = Locality::kRdmaNetwork, .least_straight = kLong};
  constexpr Route kThreads{
      .locality = Locality::kRdmaNetwork, .least_straight = kLong, .threads = true};
  constexpr Route kEarlyRdma{
      .locality = Locality::kRdmaNetwork, .rdma_threshold = 100, .least_straight = kLong};
  constexpr Outstanding kNothing{}, kBatches{.routed = true}, kPuts{.straight_writes = true};
  constexpr Outstanding kAtomics{true, true, true};
  const struct {
    Route route;
    OpKind kind;
    uint64_t bytes;
    Extent extent;
    Outstanding outstanding;
    Path path;
  } rows[] = {
      {kRouted, kPut, kLong - 1, kContiguous, kBatches, kRoutedBatch},
      {kRouted, kPut, kLong, kContiguous, kBatches, kBatch},
      {kRouted, kPut, 2 * kLong, kContiguous, kBatches, kRdma},
      {kRouted, kPut, 8, kContiguous, kPuts, kBatch},
      {kRouted, kPut, 8, kFar, kNothing, kBatch},
      {kRouted, kPut, 8, kLone, kNothing, kRdma},
      {kEarlyRdma, kPut, 100, kContiguous, kNothing, kRdma},
      {kRouted, kAdd, kLong, kContiguous, kNothing, kBatch},
      {kRouted, kAdd, kLong, kContiguous, kBatches, kRoutedBatch},
      {kRouted, kAdd, 8, kContiguous, kAtomics, kBatch},
      {kRouted, kAdd, 8, kLone, kNothing, kBatch},
      {kThreads, kAdd, kLong, kContiguous, kPuts, kRoutedBatch},
      {kThreads, kPut, 8, kLone, kNothing, kRoutedBatch},
      {kThreads, kPut, kLong, kContiguous, kNothing, kBatch},
  };
  for (const auto& row : rows) {
    EXPECT_EQ(choose_path(row.route, row.kind, row.bytes, row.extent, row.outstanding), row.path)
        << "row " << &row - rows;
  }
  EXPECT_EQ(most_bytes_on(kRoutedBatch, kRouted, kPut), kLong - 1);
  EXPECT_EQ(most_bytes_on(kRoutedBatch, kEarlyRdma, kPut), 99);
  EXPECT_EQ(most_bytes_on(kLoadStore, kRouted, kPut), 0);
}

}  // namespace
}  // namespace sluice
