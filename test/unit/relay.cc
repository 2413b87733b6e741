// Both sides of a relay in one process.
#include "opal/fabric/relay.h"

#include <thread>

#include "test/unit/support.h"

namespace sluice {
namespace {

using namespace std::chrono_literals;

constexpr uint64_t kPiece = Relay::kPieceBytes;
constexpr uint64_t kRing = Relay::kSlots * kPiece;

struct RelayTest : testing::TestWithParam<Action> {
  // Returns the bytes moved. Those have arrived, and no others.
  uint64_t carry(uint64_t bytes, Patience patience) {
    Memory from = dice.bytes(bytes + 2);
    Memory into = dice.bytes(bytes + 2);
    Memory expected = into;
    const bool puts = GetParam() == Action::kPut;
    const auto carried = relay->carry(
        ProcessKey::own(), {{GetParam()}, reinterpret_cast<uint64_t>(&(puts ? into : from)[1])},
        {&(puts ? from : into)[1], bytes}, patience);
    EXPECT_TRUE(carried);
    const uint64_t moved = carried.value_or(0);
    std::copy_n(&from[1], moved, &expected[1]);
    EXPECT_TRUE(into == expected) << moved << " of " << bytes;
    EXPECT_FALSE(relay->serve());
    return moved;
  }

  std::jthread poller() {
    return std::jthread([this](const std::stop_token& stop) {
      while (!stop.stop_requested()) {
        if (!relay->serve()) std::this_thread::yield();
      }
    });
  }

  Dice dice;
  std::unique_ptr<Relay> relay = std::make_unique<Relay>();
};

INSTANTIATE_TEST_SUITE_P(, RelayTest, testing::Values(Action::kPut, Action::kGet));

TEST_P(RelayTest, CarriesEveryByteWhileThreadsOfTheTargetPoll) {
  const std::array pollers{poller(), poller()};
  for (const uint64_t bytes :
       {uint64_t{1}, kPiece, kPiece + 1, kRing - 1, kRing, kRing + 1, 5 * kRing + 7}) {
    EXPECT_EQ(carry(bytes, 1h), bytes);
  }
}

TEST_P(RelayTest, MovesNothingForATargetThatDoesNotPoll) {
  for (const uint64_t bytes : {kPiece, kRing, 3 * kRing}) EXPECT_EQ(carry(bytes, 1us), 0);
}

TEST_P(RelayTest, KeepsWhatATargetMovedBeforeItLeft) {
  for (uint64_t moved = 0; moved == 0;) {  // a target that starts late finds the offer withdrawn
    const std::jthread target([this](const std::stop_token& stop) {
      while (!stop.stop_requested() && !relay->serve()) std::this_thread::yield();
    });
    moved = carry(3 * kRing, 20ms);
    EXPECT_LE(moved, kRing);
  }
}

TEST_P(RelayTest, AnOfferCanBeWithdrawnAtAnyMoment) {
  const std::jthread target = poller();
  for (int round = 0; round < 100; ++round) {
    carry(dice.between(1, 2 * kRing), Patience(dice.between(0, 3000)));
  }
}

}  // namespace
}  // namespace sluice
