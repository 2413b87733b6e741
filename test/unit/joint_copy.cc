// Both sides of a joint copy in one process.
#include "opal/fabric/joint_copy.h"

#include <thread>

#include "test/unit/kernel_copies.h"
#include "test/unit/support.h"

namespace sluice {
namespace {

constexpr size_t kKi = 1024;

struct JointCopy : testing::TestWithParam<Action>, KernelCopies {
  std::unique_ptr<CopyOrigin> connect() { return CopyOrigin::unpack(target.enroll()->key()); }

  // Whether it succeeded, in which case all the bytes and no others have moved.
  static bool copy(CopyOrigin& through, size_t bytes, Dice& dice) {
    Memory from = dice.bytes(bytes + 2);
    Memory into = dice.bytes(bytes + 2);
    Memory expected = into;
    std::copy_n(&from[1], bytes, &expected[1]);
    const bool puts = GetParam() == Action::kPut;
    const bool copied = through.copy(GetParam(), {&(puts ? from : into)[1], bytes},
                                     reinterpret_cast<uint64_t>(&(puts ? into : from)[1]));
    EXPECT_TRUE(!copied || into == expected) << bytes;
    return copied;
  }
  bool copy(size_t bytes) { return copy(*origin, bytes, dice); }

  // The target polls `polls` times during each call of the origin's.
  void help(int polls, const std::function<bool(size_t)>& target_call) {
    on_call = [=, this, helping = false](size_t bytes) mutable {
      if (helping) return target_call(bytes);
      helping = true;
      for (int poll = 0; poll < polls; ++poll) pieces_helped += target.help();
      helping = false;
      return true;
    };
  }

  Dice dice;
  CopyTarget target;
  std::unique_ptr<CopyOrigin> origin = connect();
  int pieces_helped = 0;
};

INSTANTIATE_TEST_SUITE_P(, JointCopy, testing::Values(Action::kPut, Action::kGet));

TEST_P(JointCopy, MovesEveryByteHoweverOftenTheTargetPolls) {
  for (const int polls : {0, 1, 2, 100}) {
    help(polls, [](size_t bytes) {
      EXPECT_LE(bytes, 256 * kKi);
      return true;
    });
    for (const size_t bytes :
         {size_t{1}, 128 * kKi - 1, 128 * kKi, 128 * kKi + 1, 3001 * kKi + 7}) {
      pieces_helped = 0;
      EXPECT_TRUE(copy(bytes));
      EXPECT_EQ(pieces_helped > 0, polls > 0 && bytes >= 128 * kKi) << bytes;
      EXPECT_FALSE(target.help());
    }
  }
}

TEST_P(JointCopy, ATargetThatTheKernelRefusesIsMadeUpForAndNotAskedAgain) {
  help(1, [](size_t) { return false; });
  EXPECT_TRUE(copy(1000 * kKi));
  EXPECT_GT(std::exchange(pieces_helped, 0), 0);
  EXPECT_TRUE(copy(1000 * kKi));
  EXPECT_EQ(pieces_helped, 0);
}

TEST_P(JointCopy, AFailedCopyLeavesNothingOnTheBoard) {
  on_call = [](size_t) { return false; };
  EXPECT_FALSE(copy(1000 * kKi));
  EXPECT_FALSE(target.help());
  help(1, [](size_t) { return true; });
  EXPECT_TRUE(copy(1000 * kKi));
  EXPECT_GT(pieces_helped, 0);
}

TEST_P(JointCopy, ATargetThatDiesWithAPieceIsNotWaitedFor) {
  struct Death {};
  bool dead = false;
  refusal = ESRCH;
  on_call = [&, helping = false](size_t bytes) mutable {
    if (dead) return bytes > sizeof(uint64_t);  // the origin's own pieces got through first
    if (std::exchange(helping, true)) throw Death{};
    EXPECT_THROW(target.help(), Death);
    return dead = true;
  };
  EXPECT_FALSE(copy(1000 * kKi));
}

TEST_P(JointCopy, ALiveTargetIsWaitedForThoughTheKernelRefusesToShowIt) {
  enum Stage { kAlone, kPieceTaken, kReleased };
  std::atomic<Stage> stage{kAlone};
  std::jthread helper;
  int refused_looks = 0;
  refusal = ENOMEM;
  on_call = [&, own = std::this_thread::get_id()](size_t bytes) {
    if (std::this_thread::get_id() != own) {
      if (stage == kAlone) stage = kPieceTaken;
      while (stage != kReleased) std::this_thread::yield();
      return true;
    }
    if (!helper.joinable()) helper = std::jthread([&] { target.help(); });
    while (stage == kAlone) std::this_thread::yield();
    if (bytes > sizeof(uint64_t)) return true;
    if (++refused_looks == 3) stage = kReleased;
    return false;
  };
  EXPECT_TRUE(copy(1000 * kKi));
  EXPECT_GE(refused_looks, 3);
  stage = kReleased;
}

TEST_P(JointCopy, OriginsCompeteForOneBoard) {
  std::atomic<int> running{3};
  std::vector<std::jthread> origins;
  for (int i = running; i > 0; --i) {
    origins.emplace_back([&, i] {
      const auto own = connect();
      Dice own_dice;
      for (int round = 0; round < 20; ++round) {
        EXPECT_TRUE(copy(*own, own_dice.between(100, 300) * kKi * i, own_dice));
      }
      --running;
    });
  }
  while (running > 0) target.help();
}

}  // namespace
}  // namespace sluice
