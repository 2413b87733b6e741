// Both sides of an accumulate that is handed over, in one process: by a pull, by the relay, and
// through the board that chooses between them.
#include <sched.h>
#include <sys/mman.h>

#include <numeric>
#include <thread>

#include "opal/fabric/joint_copy.h"
#include "test/unit/support.h"

namespace sluice {
namespace {

using namespace std::chrono_literals;

constexpr Effect kSum{Action::kAccumulate, Element::kUint32, Op::kSum};
constexpr size_t kPieceCells = Pull::kPieceBytes / sizeof(uint32_t);

enum class Way : uint8_t { kPull, kRelay };

// Returns the cells that `hand_over` claims. Those have been added to once, and no others.
size_t add(size_t count, Mutex& guard,
           const std::function<uint64_t(Errand, std::span<std::byte>)>& hand_over) {
  std::vector<uint32_t> operands(count);
  std::iota(operands.begin(), operands.end(), 1);
  std::vector<uint32_t> cells(count + 2, 7);
  std::vector<uint32_t> expected = cells;
  const uint64_t bytes =
      hand_over({kSum, reinterpret_cast<uint64_t>(&cells[1]), reinterpret_cast<uint64_t>(&guard)},
                std::as_writable_bytes(std::span(operands)));
  EXPECT_EQ(bytes % sizeof(uint32_t), 0);
  const size_t added = bytes / sizeof(uint32_t);
  for (size_t i = 0; i < added; ++i) expected[i + 1] += operands[i];
  EXPECT_TRUE(cells == expected) << added << " of " << count;
  return added;
}

struct Handover : testing::TestWithParam<Way> {
  uint64_t offer(const Errand& errand, std::span<std::byte> operands, Patience patience) {
    const auto applied = GetParam() == Way::kPull
                             ? board->pull.offer(ProcessKey::own(), errand, operands, patience)
                             : board->relay.carry(ProcessKey::own(), errand, operands, patience);
    EXPECT_TRUE(applied);
    EXPECT_FALSE(serve());
    return applied.value_or(0);
  }
  size_t add_within(Patience patience, size_t count) {
    return add(count, guard, [&](Errand errand, std::span<std::byte> operands) {
      return offer(errand, operands, patience);
    });
  }
  bool serve() { return board->relay.serve() || board->pull.serve(*scratch); }
  std::jthread target() {
    return poller([this] { return serve(); });
  }

  Mutex guard;
  std::unique_ptr<CopyBoard> board = std::make_unique<CopyBoard>();
  std::unique_ptr<Pull::Scratch> scratch = std::make_unique<Pull::Scratch>();
};

INSTANTIATE_TEST_SUITE_P(, Handover, testing::Values(Way::kPull, Way::kRelay));

TEST_P(Handover, AddsEveryCellOnceWhileThreadsOfTheTargetPoll) {
  const std::array targets{target(), target()};
  for (const size_t count : {size_t{1}, kPieceCells, kPieceCells + 1, 3 * kPieceCells - 1}) {
    EXPECT_EQ(add_within(1h, count), count);
  }
}

TEST_P(Handover, AddsNothingForATargetThatDoesNotPoll) {
  EXPECT_EQ(add_within(1us, kPieceCells), 0);
}

TEST_P(Handover, AnOfferCanBeWithdrawnAtAnyMoment) {
  const std::jthread polling = target();
  Dice dice;
  for (int round = 0; round < 40; ++round) {
    add_within(Patience(dice.between(0, 3000)), dice.between(1, 3 * kPieceCells));
  }
}

TEST_P(Handover, NoCellChangesWhileAnotherHoldsTheGuard) {
  const std::jthread polling = target();
  std::vector<uint32_t> ones(kPieceCells, 1);
  std::vector<uint32_t> cells(kPieceCells);
  constexpr uint32_t kRounds = 20;
  uint32_t own_rounds = 0;
  {
    const std::jthread rival = poller([&] {
      const Guard held(guard);
      for (uint32_t& cell : cells) ++cell;
      return ++own_rounds == 0;
    });
    for (uint32_t round = 0; round < kRounds; ++round) {
      offer({kSum, reinterpret_cast<uint64_t>(cells.data()), reinterpret_cast<uint64_t>(&guard)},
            std::as_writable_bytes(std::span(ones)), 1h);
    }
  }
  EXPECT_EQ(std::ranges::count(cells, kRounds + own_rounds), kPieceCells);
}

TEST(Pull, StopsAtThePieceThatTheKernelRefuses) {
  const Mapping operands(3 * Pull::kPieceBytes);
  std::fill_n(reinterpret_cast<uint32_t*>(operands.start()), 3 * kPieceCells, 1);
  ASSERT_EQ(mprotect(operands.start() + Pull::kPieceBytes + page_bytes(), page_bytes(), PROT_NONE),
            0);
  Mutex guard;
  Pull pull{};
  const auto scratch = std::make_unique<Pull::Scratch>();
  const std::jthread target = poller([&] { return pull.serve(*scratch); });
  std::vector<uint32_t> cells(3 * kPieceCells);
  const Errand errand{kSum, reinterpret_cast<uint64_t>(cells.data()),
                      reinterpret_cast<uint64_t>(&guard)};
  EXPECT_EQ(pull.offer(ProcessKey::own(), errand, {operands.start(), 3 * Pull::kPieceBytes}, 1h),
            Pull::kPieceBytes);
  EXPECT_EQ(std::ranges::count(cells, 1), kPieceCells);
  EXPECT_EQ(std::ranges::count(cells, 0), 2 * kPieceCells);
}

TEST(CopyOrigin, HandsOverAgainOnceAnAbsentTargetPolls) {
  cpu_set_t allowed;
  ASSERT_EQ(sched_getaffinity(0, sizeof allowed, &allowed), 0);
  if (CPU_COUNT(&allowed) == 1) GTEST_SKIP() << "the target must poll while the origin spins";
  CopyTarget target;
  const auto origin = CopyOrigin::unpack(target.enroll()->key());
  Mutex guard;
  const auto hand_over = [&](Errand errand, std::span<std::byte> operands) {
    return origin->hand_over(errand, operands);
  };
  for (int round = 0; round < 10; ++round) EXPECT_EQ(add(1000, guard, hand_over), 0);
  const std::jthread polling = poller([&] { return target.help(); });
  while (add(1000, guard, hand_over) == 0) std::this_thread::yield();
}

}  // namespace
}  // namespace sluice
