// The lock of one rank's memory.
#include "ompi/rma/lock_word.h"

#include "test/unit/support.h"

namespace sluice::rma {
namespace {

class Locks : public testing::Test {
 protected:
  bool advance(size_t who, LockMode mode) {
    if (mode == LockMode::kExclusive) return attempts_[who].write(word);
    return attempts_[who].read(word, [this] { return now; });
  }
  bool read(size_t who) { return advance(who, LockMode::kShared); }
  bool write(size_t who) { return advance(who, LockMode::kExclusive); }

  LockWord word;
  Nanos now = 1000 * kSecond;

 private:
  std::array<LockWord::Attempt, 8> attempts_;
};

TEST_F(Locks, WritersEnterInTheOrderTheyCameAcrossTheWrapOfTickets) {
  ASSERT_TRUE(write(0));
  ASSERT_FALSE(write(1));
  for (uint32_t turn = 1; turn < kMaxRanks + 100; ++turn) {
    const size_t next = turn % 3;
    const size_t last = (turn + 1) % 3;
    ASSERT_FALSE(write(last) || write(next));
    ASSERT_TRUE(word.census().writers_waiting == 2 && word.census().readers == 0);
    word.release(LockMode::kExclusive);
    ASSERT_TRUE(!write(last) && write(next));
  }
}

TEST_F(Locks, ReadersAndWritersTakeTurns) {
  ASSERT_TRUE(read(0) && read(1));
  EXPECT_FALSE(write(2) || write(3));
  EXPECT_FALSE(read(4)) << "a new reader lets a queued writer go first";
  word.release(LockMode::kShared);
  EXPECT_FALSE(write(2));
  word.release(LockMode::kShared);
  ASSERT_TRUE(write(2));
  EXPECT_FALSE(read(4));
  word.release(LockMode::kExclusive);
  EXPECT_FALSE(write(3)) << "but only one";
  ASSERT_TRUE(read(4));
  word.release(LockMode::kShared);
  EXPECT_TRUE(write(3));
}

TEST_F(Locks, ReadersThatKeepComingLetAQueuedWriterGoFirst) {
  ASSERT_TRUE(read(0));
  EXPECT_FALSE(write(1));
  for (int look = 0; look < 1000; ++look) ASSERT_FALSE(read(2) || read(3));
  word.release(LockMode::kShared);
  EXPECT_FALSE(read(0));
  EXPECT_TRUE(write(1));
}

TEST_F(Locks, AReaderPassesAWriterThatHasWaitedForLongButNotEveryTime) {
  ASSERT_TRUE(read(0));
  EXPECT_FALSE(write(1) || read(2));
  now += 1700 * kMicrosecond;
  ASSERT_TRUE(read(2));
  now += 500 * kMicrosecond;
  EXPECT_FALSE(read(3));
  word.release(LockMode::kShared);
  word.release(LockMode::kShared);
  ASSERT_TRUE(write(1));
  word.release(LockMode::kExclusive);
  ASSERT_TRUE(read(3));
  now += 1000 * kMicrosecond;
  EXPECT_FALSE(write(1) || read(2)) << "the next writer's wait is timed anew";
  EXPECT_FALSE(read(2));
}

TEST(Precedence, HoldsForHalfOfEachDoublingOfTheWait) {
  const auto lowest = [](Nanos waited) { return lowest_to_pass(waited, [] { return Rank{4}; }); };
  EXPECT_EQ(lowest(0), 5U);
  for (Nanos start = 1 << 20; start < 100000 * kSecond; start *= 2) {
    EXPECT_EQ(lowest(start), kNoRank);
    EXPECT_EQ(lowest(start + start / 4), 5U);
    EXPECT_EQ(lowest(start + start / 2), 0U);
    EXPECT_EQ(lowest(2 * start - 1), 0U);
  }
  EXPECT_EQ(lowest_to_pass(0, [] { return kNoRank; }), kNoRank);
}

TEST_F(Locks, AWriterIsAloneAndEveryoneGetsInUnderAnySchedule) {
  Dice dice;
  std::array<bool, 8> inside{};
  std::array<int, 8> entries{};
  for (int step = 0; step < 50000; ++step) {
    const size_t who = dice.between(0, 7);
    const LockMode mode = who < 4 ? LockMode::kExclusive : LockMode::kShared;
    if (std::exchange(inside[who], false)) {
      word.release(mode);
    } else {
      inside[who] = advance(who, mode);
      entries[who] += inside[who];
    }
    const bool writer = inside[0] || inside[1] || inside[2] || inside[3];
    ASSERT_TRUE(!writer || std::ranges::count(inside, true) == 1);
  }
  EXPECT_GT(std::ranges::min(entries), 100);
}

}  // namespace
}  // namespace sluice::rma
