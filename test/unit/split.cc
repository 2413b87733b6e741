// Both sides of a split in one process: the target polls during the origin's pieces.
#include "opal/fabric/split.h"

#include <latch>
#include <numeric>
#include <thread>

#include "test/unit/kernel_copies.h"
#include "test/unit/support.h"

namespace sluice {
namespace {

constexpr size_t kUnitCells = Split::kUnitBytes / sizeof(uint32_t);

struct SplitSum : testing::Test, KernelCopies {
  // Every cell is added to exactly once, and no other.
  Split::Outcome add(size_t count, int polls, Split::Means means = Split::Means::kMapping) {
    constexpr Effect kSum{Action::kAccumulate, Element::kUint32, Op::kSum};
    std::vector<uint32_t> operands(count);
    std::iota(operands.begin(), operands.end(), 1);
    std::vector<uint32_t> cells(count + 2, 7);
    std::vector<uint32_t> expected = cells;
    std::iota(&expected[1], &expected[1 + count], 8);
    const std::span local = std::as_writable_bytes(std::span(operands));
    auto* target = reinterpret_cast<std::byte*>(&cells[1]);
    own_pieces = helped_pieces = 0;
    const auto outcome =
        split->run(ProcessKey::own(), {kSum, local, reinterpret_cast<uint64_t>(target)}, means,
                   [&](uint64_t start, uint64_t bytes) {
                     for (int poll = 0; poll < polls; ++poll)
                       helped_pieces += split->serve(*scratch);
                     kernel_for(kSum, bytes)(target + start, &local[start], bytes);
                     ++own_pieces;
                   });
    EXPECT_TRUE(cells == expected) << count << " cells, " << polls << " polls";
    EXPECT_FALSE(split->serve(*scratch));
    return outcome;
  }

  std::unique_ptr<Split> split = std::make_unique<Split>();
  std::unique_ptr<Split::Scratch> scratch = std::make_unique<Split::Scratch>();
  int own_pieces = 0;
  int helped_pieces = 0;
};

TEST_F(SplitSum, AddsOnceHoweverOftenTheTargetPolls) {
  for (const int polls : {0, 1, 2, 100}) {
    for (const size_t count :
         {size_t{1}, kUnitCells, kUnitCells + 1, 16 * kUnitCells, 47 * kUnitCells + 3}) {
      EXPECT_EQ(add(count, polls), Split::Outcome::kDone);
      EXPECT_EQ(helped_pieces > 0, polls > 0 && count > kUnitCells) << count;
    }
  }
}

TEST_F(SplitSum, TheOriginAddsThePieceThatTheKernelRefusesAndNoOtherAgain) {
  for (const int allowed : {0, 1, 2}) {
    on_call = [left = allowed](size_t bytes) mutable {
      return bytes == sizeof(ProcessKey::cookie) || left-- > 0;
    };
    EXPECT_EQ(add(64 * kUnitCells, 100), Split::Outcome::kRefused);
    EXPECT_EQ(helped_pieces, allowed + 1);
  }
  on_call = nullptr;
  EXPECT_EQ(add(64 * kUnitCells, 100), Split::Outcome::kDone);
}

TEST_F(SplitSum, AnAbsentTargetCostsOneCutUnlessTheOfferStands) {
  add(64 * kUnitCells, 0);
  EXPECT_EQ(own_pieces, 2);
  add(64 * kUnitCells, 0, Split::Means::kKernel);
  EXPECT_GT(own_pieces, 2);
}

TEST_F(SplitSum, TheTargetTakesShorterPiecesFromAnOriginThatMapsIt) {
  uint64_t longest = 0;
  on_call = [&](size_t bytes) {
    longest = std::max<uint64_t>(longest, bytes);
    return true;
  };
  add(16 * kUnitCells, 1, Split::Means::kMapping);
  EXPECT_EQ(longest, 2 * Split::kUnitBytes);
  add(16 * kUnitCells, 1, Split::Means::kKernel);
  EXPECT_EQ(longest, 4 * Split::kUnitBytes);
}

struct SlowTarget : SplitSum {
  // The target is held in its first piece until the origin begins its second, of so many units.
  uint64_t second_piece_of(uint64_t units) {
    std::vector<std::byte> local(units * Split::kUnitBytes);
    std::vector<std::byte> cells(local.size());
    std::latch taken(1);
    std::latch released(1);
    on_call = [&](size_t bytes) {
      if (bytes == sizeof(ProcessKey::cookie)) return true;
      taken.count_down();
      released.wait();
      return true;
    };
    std::jthread target;
    std::vector<uint64_t> pieces;
    split->run(ProcessKey::own(), {{Action::kPut}, local, reinterpret_cast<uint64_t>(cells.data())},
               Split::Means::kMapping, [&](uint64_t /*start*/, uint64_t bytes) {
                 pieces.push_back(bytes / Split::kUnitBytes);
                 if (pieces.size() == 1) target = std::jthread([&] { split->serve(*scratch); });
                 if (pieces.size() == 2) released.count_down();
                 taken.wait();
               });
    return pieces.at(1);
  }
};

TEST_F(SlowTarget, IsLeftNothingMoreUnlessMuchRemains) {
  EXPECT_EQ(second_piece_of(16), 16 - 8 - 2);
  EXPECT_EQ(second_piece_of(64), (64 - 16 - 4) / 2);
}

}  // namespace
}  // namespace sluice
