// A get of several replies, whose requests travel in bundles where the owner lends its window.
#include <numeric>

#include "test/unit/cells.h"

namespace threaded {
namespace {

constexpr uint32_t kCells = (1 << 20) / sizeof(int64_t);

Conditions limited(const char* batch_bytes, const char* credits, const char* budget = "64M") {
  Conditions conditions = unhurried(Lane::kMessages, batch_bytes, budget);
  find_parameter("max_outstanding_batches")->assign(conditions.settings, credits);
  return conditions;
}

// Gets a mebibyte after `puts` unflushed puts of one cell, and returns the messages of both ranks.
uint64_t messages_for_get(const Conditions& conditions, int64_t puts = 0) {
  uint64_t messages = 0;
  run_job(conditions, [&](Seat& seat) {
    Cells cells(seat, kCells);
    std::vector<int64_t> expected(kCells);
    std::iota(expected.begin(), expected.end(), 1);
    std::copy(expected.begin() + puts, expected.end(), cells.own() + puts);
    cells->lock_all(true);
    seat.barrier();
    if (seat.rank() == 0) {
      std::vector<int64_t> fetched(kCells);
      const uint64_t before = memory_fabric::Mailbox::letters_posted;
      for (int64_t at = 0; at < puts; ++at) cells.put(1, at, {&expected[at], 1});
      cells.get(1, 0, fetched);
      cells->flush(1);
      messages = memory_fabric::Mailbox::letters_posted - before;
      EXPECT_EQ(fetched, expected);
    }
    seat.barrier();
    cells->unlock_all();
  });
  return messages;
}

// Headers take some room, so in each case one short reply follows the full ones.
TEST(LongGets, OneMessageAsksForAllReplies) {
  EXPECT_EQ(messages_for_get(limited("128k", "16")), 1 + 9);
}

TEST(LongGets, AFullBundleIsFollowedByAnother) {
  // A bundle holds 17 requests, and the one that finds it full goes alone.
  EXPECT_EQ(messages_for_get(limited("32k", "64")), 3 + 33);
}

TEST(LongGets, TheBatchThatWasOpenGoesAheadIfItIsLong) {
  EXPECT_EQ(messages_for_get(limited("128k", "16"), 3), 1 + 9);
  EXPECT_EQ(messages_for_get(limited("128k", "16"), 1000), 2 + 9);
}

TEST(LongGets, RequestsWaitForCredits) { EXPECT_EQ(messages_for_get(limited("128k", "1")), 9 + 9); }

TEST(LongGets, AnOwnerThatCopiesIsAskedPieceByPiece) {
  Conditions conditions = limited("128k", "16");
  conditions.lane = Lane::kHardware;
  EXPECT_EQ(messages_for_get(conditions), 9 + 9);
}

TEST(LongGets, TheSmallestBuffersAreEnough) {
  constexpr uint64_t kReplies = (1 << 20) / 256;
  EXPECT_GT(messages_for_get(limited("256", "64", "16k")), kReplies);
}

}  // namespace
}  // namespace threaded
