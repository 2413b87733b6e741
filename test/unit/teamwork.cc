// An origin and a target of one process, with a thread for the target where it polls.
#include "opal/fabric/teamwork.h"

#include "test/unit/kernel_copies.h"
#include "test/unit/support.h"

namespace sluice {
namespace {

using Outcome = Teamwork::Outcome;

constexpr Effect kXor{Action::kAccumulate, Element::kUint64, Op::kBitXor};
constexpr size_t kBytes = 2 * Teamwork::kLongestHold + 8;

struct Team : testing::Test, KernelCopies {
  Outcome apply(Effect effect, std::span<std::byte> buffer) {
    return origin->apply(invitation, {effect, buffer, cells.data(), 8, atomicity});
  }

  // With both buffers checked, if it is done.
  Outcome apply_whole(Effect effect) {
    std::rotate(local.begin(), local.begin() + 1, local.end());
    Memory expected_cells = cells;
    Memory expected_local = local;
    sluice::apply(effect, &expected_cells[8], local.data(), expected_local.data(), kBytes);
    const Outcome outcome = apply(effect, local);
    EXPECT_TRUE(outcome != Outcome::kDone || (cells == expected_cells && local == expected_local));
    return outcome;
  }

  // One that has timed nothing begins with the split.
  void renew_origin() { origin = std::make_unique<Teamwork>(); }

  Dice dice;
  Memory cells = dice.bytes(kBytes + 16);
  Memory local = dice.bytes(kBytes);
  Mutex atomicity;
  std::unique_ptr<Teamwork> origin = std::make_unique<Teamwork>();
  Teamwork target;
  Invitation invitation = target.invite(cells.data());
};

TEST_F(Team, AnAbsentTargetIsNotWaitedForWhicheverWayIsTried) {
  for (uint32_t round = 0; round <= QuickerWay::kUsesPerSpell; ++round) {
    for (const Effect effect : {Effect{Action::kPut}, Effect{Action::kGet}, kXor}) {
      EXPECT_EQ(apply_whole(effect), Outcome::kDone);
      EXPECT_FALSE(target.help());
    }
  }
}

TEST_F(Team, DeclinesWhatCannotBeSplit) {
  const Memory before = cells;
  const std::span whole(local);
  EXPECT_EQ(apply(kXor, whole.first(Teamwork::kLeastBytes - 8)), Outcome::kDeclined);
  EXPECT_EQ(apply({Action::kFetchAccumulate, Element::kUint64, Op::kSum}, whole),
            Outcome::kDeclined);
  EXPECT_EQ(apply({Action::kAccumulate, Element::kDoubleInt, Op::kMaxLocation}, whole),
            Outcome::kDeclined);
  for (const size_t start : {0, 16}) {
    EXPECT_EQ(apply({Action::kPut}, std::span(cells).subspan(start, kBytes)), Outcome::kDeclined);
  }
  EXPECT_TRUE(cells == before);
}

TEST_F(Team, DeclinesATargetThatCannotHelp) {
  const Invitation good = std::exchange(invitation, {});
  EXPECT_EQ(apply(kXor, local), Outcome::kDeclined);
  invitation = good;
  ++invitation.numa_node;
  EXPECT_EQ(apply(kXor, local), Outcome::kDeclined);
  invitation = good;
  ++invitation.process.cookie;
  EXPECT_EQ(apply(kXor, local), Outcome::kDeclined);
  invitation = good;
  EXPECT_EQ(apply_whole(kXor), Outcome::kDone);
}

TEST_F(Team, ATargetThatTheKernelRefusesIsMadeUpForAndNotAskedAgain) {
  std::atomic<bool> refused{false};
  on_call = [&](size_t bytes) {
    if (bytes > sizeof(ProcessKey::cookie)) refused = true;
    return bytes == sizeof(ProcessKey::cookie);
  };
  const std::jthread polling = poller([&] { return target.help(); });
  do {
    renew_origin();
    ASSERT_EQ(apply_whole(kXor), Outcome::kDone);
  } while (!refused);
  EXPECT_EQ(apply(kXor, local), Outcome::kDeclined);
}

TEST_F(Team, ATargetThatDiesWithAPieceIsReportedAndTheLockIsFree) {
  struct Death {};
  std::atomic<bool> dead{false};
  refusal = ESRCH;
  on_call = [&, own = std::this_thread::get_id()](size_t) {
    if (std::this_thread::get_id() != own) throw Death{};
    return !dead;
  };
  const std::jthread polling = poller([&] {
    try {
      return target.help();
    } catch (const Death&) {
      return dead = true;
    }
  });
  Outcome outcome = Outcome::kDone;
  while (outcome == Outcome::kDone) {
    renew_origin();
    outcome = apply(kXor, local);
  }
  EXPECT_EQ(outcome, Outcome::kTargetEnded);
  EXPECT_TRUE(atomicity.try_lock());
  EXPECT_EQ(apply(kXor, local), Outcome::kDeclined);
}

}  // namespace
}  // namespace sluice
