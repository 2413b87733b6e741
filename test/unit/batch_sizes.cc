// How many batches carry a mebibyte, by link and settings.
#include <numeric>

#include "test/unit/cells.h"

namespace threaded {
namespace {

constexpr uint32_t kCells = (1 << 20) / sizeof(int64_t);

// Puts a mebibyte in operations of `step` cells, and gets it back in the same way.
void expect_batches(const Conditions& conditions, uint32_t step, uint64_t puts, uint64_t gets) {
  run_job(conditions, [=](Seat& seat) {
    Cells cells(seat, kCells);
    if (seat.rank() != 0) return;
    std::vector<int64_t> sent(kCells);
    std::vector<int64_t> fetched(kCells);
    std::iota(sent.begin(), sent.end(), 1);
    cells->passive().lock_all(false);
    for (int64_t at = 0; at < std::ssize(sent); at += step) cells.put(1, at, {&sent[at], step});
    cells->passive().flush(1);
    EXPECT_EQ(seat.count(Counter::kBatchesSent), puts);
    for (int64_t at = 0; at < std::ssize(sent); at += step) cells.get(1, at, {&fetched[at], step});
    cells->passive().unlock_all();
    EXPECT_EQ(seat.count(Counter::kBatchesSent), puts + gets);
    EXPECT_EQ(fetched, sent);
  });
}

// In each case one short batch follows the full ones.
TEST(BatchSizes, FillOneSegmentOfRdmaHardware) {
  for (const uint32_t step : {128U, kCells})
    expect_batches(unhurried(LinkKind::kMessages), step, 9, 9);
  expect_batches(unhurried(LinkKind::kRdma), kCells, 130, 129);
}

TEST(BatchSizes, TheOperatorsSizeHoldsForAll) {
  for (const LinkKind link : {LinkKind::kMessages, LinkKind::kRdma}) {
    for (const uint32_t step : {128U, kCells}) {
      expect_batches(unhurried(link, "64k"), step, 17, 17);
      expect_batches(unhurried(link, "256k"), step, 5, 5);
    }
  }
}

TEST(BatchSizes, ASmallBudgetShortensThem) {
  expect_batches(unhurried(LinkKind::kMessages, "auto", "1M"), kCells, 9, 9);
  expect_batches(unhurried(LinkKind::kMessages, "auto", "256k"), kCells, 33, 33);
}

}  // namespace
}  // namespace threaded
