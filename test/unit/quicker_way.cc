// The choice between two ways, on made-up costs.
#include "opal/fabric/quicker_way.h"

#include "test/unit/support.h"

namespace sluice {
namespace {

constexpr uint32_t kSpell = QuickerWay::kUsesPerSpell;
constexpr uint32_t kLongestRound = (QuickerWay::kLongestPause + 1) * kSpell;

struct Choice : testing::Test {
  // How often the second way is chosen. `cost_of` gets the way, and its uses in a row so far.
  template <class CostOf>
  uint32_t second_ways_by(uint32_t uses, CostOf cost_of) {
    uint32_t chosen = 0;
    for (; uses > 0; --uses) {
      const size_t way = ways.next();
      chosen += way;
      ways.note(cost_of(way, in_a_row++));
      if (ways.next() != way) in_a_row = 0;
    }
    return chosen;
  }
  uint32_t second_ways(uint32_t uses, std::array<double, 2> costs) {
    return second_ways_by(uses, [&](size_t way, uint32_t) { return costs.at(way); });
  }

  QuickerWay ways;
  uint32_t in_a_row = 0;
};

TEST_F(Choice, TriesBothAtOnceAndTheSlowerEverMoreRarely) {
  EXPECT_EQ(second_ways(2 * kSpell, {1, 2}), kSpell);
  for (uint32_t pause = 1; pause <= QuickerWay::kLongestPause; pause *= 2) {
    EXPECT_EQ(second_ways(pause * kSpell, {1, 2}), 0);
    EXPECT_EQ(second_ways(kSpell, {1, 2}), kSpell);
  }
  EXPECT_EQ(second_ways(3 * kLongestRound, {1, 2}), 3 * kSpell);
}

TEST_F(Choice, FindsOutThatTheSlowerHasBecomeQuicker) {
  second_ways(3 * kLongestRound, {2, 3});
  second_ways(kLongestRound, {2, 1});
  EXPECT_GT(second_ways(kLongestRound, {2, 1}), kLongestRound * 0.9);
}

TEST_F(Choice, WaitsForAWayToWarmItsCaches) {
  const auto cost_of = [](size_t way, uint32_t warmth) {
    return way == 0 ? 30 : warmth < 3 ? 60 : 20;
  };
  EXPECT_GT(second_ways_by(kLongestRound, cost_of), kLongestRound * 0.9);
}

TEST_F(Choice, JudgesAnUnevenWayByMoreThanItsBestUses) {
  const auto cost_of = [](size_t way, uint32_t use) {
    return way == 1 ? 30 : use % 2 == 0 ? 45 : 25;
  };
  EXPECT_GT(second_ways_by(kLongestRound, cost_of), kLongestRound * 0.9);
}

TEST_F(Choice, ForgivesAnInterruptionInEverySpell) {
  const auto cost_of = [](size_t way, uint32_t use) {
    return way == 0 ? 30 : use % kSpell == 5 ? 4000 : 20;
  };
  EXPECT_GT(second_ways_by(kLongestRound, cost_of), kLongestRound * 0.9);
}

TEST_F(Choice, ReturnsSoonAfterANoisySpell) {
  second_ways(3 * kLongestRound, {2, 1});
  while (ways.next() == 1) second_ways(kSpell, {2, 9});
  EXPECT_EQ(second_ways(3 * kSpell, {2, 1}), 2 * kSpell);
}

}  // namespace
}  // namespace sluice
