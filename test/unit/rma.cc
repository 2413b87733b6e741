// MPI's rules for epochs and ranges, and the hints.
#include "ompi/rma/epochs.h"
#include "ompi/rma/hints.h"
#include "test/model/plain_call.h"
#include "test/unit/support.h"

namespace sluice::rma {
namespace {

// One letter for each call: capitals open, and small letters close. `o` is an operation.
void play(Epochs& epochs, char call) {
  switch (call) {
    case 'L': return epochs.lock();
    case 'l': return epochs.unlock();
    case 'A': return epochs.lock_all();
    case 'a': return epochs.unlock_all();
    case 'S': return epochs.start();
    case 's': return epochs.complete();
    case 'P': return epochs.post();
    case 'p': epochs.require_posted(); return epochs.end_exposure();
    case 'o': return epochs.note_fence_operation();
    case 'X': return epochs.require_all_closed();
    default: epochs.fence(call == 'F');
  }
}

Epochs& play(Epochs& epochs, std::string_view calls) {
  for (const char call : calls) play(epochs, call);
  return epochs;
}

TEST(Epochs, AllowWhatTheStandardDoesAndARefusalChangesNothing) {
  constexpr std::string_view kIdle = "LASPFfX";
  const std::pair<std::string_view, std::string_view> allowed_after[] = {
      {"", kIdle},   {"F", kIdle},    {"FoF", kIdle}, {"Fof", kIdle}, {"LLll", kIdle},
      {"Aa", kIdle}, {"PSsp", kIdle}, {"L", "LP"},    {"LLl", "LP"},  {"FL", "LP"},
      {"A", "aP"},   {"S", "sP"},     {"P", "LASp"},  {"PS", "sp"},   {"PSp", "sP"}};
  for (const auto& [history, allowed] : allowed_after) {
    for (const char call : std::string_view("LAaSsPpFfX")) {
      SCOPED_TRACE(text(history, " then ", call));
      Epochs epochs;
      const auto state = [&] { return std::tuple(epochs.number(), epochs.access()); };
      play(epochs, history);
      const auto before = state();
      const bool refused = allowed.find(call) == std::string_view::npos;
      EXPECT_CAUSE(refused ? Cause::kSync : Cause::kNone, play(epochs, call));
      EXPECT_TRUE(!refused || state() == before);
    }
  }
}

TEST(Epochs, AFenceEpochWithOperationsEndsOnlyWithAFence) {
  Epochs epochs;
  play(epochs, "Fo");
  for (const char call : {'L', 'A', 'S', 'X'}) EXPECT_CAUSE(Cause::kSync, play(epochs, call));
  EXPECT_TRUE(epochs.fence(true));
  EXPECT_EQ(epochs.access(), Epochs::Access::kFence);
  EXPECT_FALSE(epochs.fence(false));
  EXPECT_EQ(epochs.access(), Epochs::Access::kNone);
}

TEST(Epochs, TheNumberOutlastsOtherLocksAndExposureButNoEpoch) {
  Epochs epochs;
  uint64_t number = play(epochs, "L").number();
  EXPECT_EQ(play(epochs, "LlPp").number(), number);
  for (const char call : std::string_view("lAaSsFFf")) {
    play(epochs, call);
    EXPECT_GT(epochs.number(), number) << call;
    EXPECT_EQ(epochs.passive(), call == 'A') << call;
    number = epochs.number();
  }
}

// Open MPI's own checks, which refuse the negative values, can be turned off.
TEST(PlainCall, PassesExactlyTheRangesThatLieInTheWindow) {
  constexpr std::array<int64_t, 13> kDisplacements{
      INT64_MIN, -9, -4, -1, 0, 1, 7, 8, 56, 57, 64, int64_t{1} << 61, INT64_MAX - 3};
  for (const int64_t bytes : {int64_t{0}, int64_t{64}, INT64_MAX}) {
    for (const int64_t unit : {1, 8}) {
      for (const int64_t displacement : kDisplacements) {
        for (const int64_t count : {INT64_MIN, -1L, 0L, 1L, 2L, 8L, 9L, 1L << 32, (1L << 61) + 1}) {
          const __int128_t end = __int128_t{displacement} * unit + __int128_t{count} * 8;
          Operation operation;
          const UniformCall call{Action::kPut, Op::kNone,   nullptr, nullptr,
                                 count,        long_type(), 0,       displacement};
          EXPECT_EQ(Window::check(call, unit, bytes, operation),
                    displacement >= 0 && count > 0 && end <= bytes)
              << count << " words at " << displacement << " x " << unit << " of " << bytes;
        }
      }
    }
  }
}

TEST(Hints, ComeBackInTheStandardSpellingAndIgnoreNonsense) {
  const struct {
    const char *key, *typed, *shown;
  } cases[] = {{"no_locks", " TRUE ", "true"},
               {"same_size", "1", "true"},
               {"same_disp_unit", "yes", "true"},
               {"accumulate_ordering", "WAW, rar,waw", "rar,waw"},
               {"accumulate_ordering", "None", "none"},
               {"accumulate_ops", "Same_Op", "same_op"},
               {"mpi_minimum_memory_alignment", "4k", "4096"}};
  for (const auto& [key, typed, shown] : cases) {
    Hints hints{Settings()};
    hints.set(key, typed);
    for (const char* nonsense : {"", ",", "maybe", "raw,none", "-8", "24", "2G"}) {
      hints.set(key, nonsense);
      EXPECT_STREQ(hints.get(key), shown) << key << " after " << nonsense;
    }
  }
}

TEST(Hints, StartFromTheStandardAndTheParameters) {
  Settings settings;
  settings.no_locks = 1;
  Hints hints(settings);
  for (const auto& row : Hints::table()) EXPECT_NE(hints.get(row.key), nullptr) << row.key;
  EXPECT_STREQ(hints.get("no_locks"), "true");
  EXPECT_STREQ(hints.get("accumulate_ordering"), "rar,raw,war,waw");
  EXPECT_STREQ(hints.get("accumulate_ops"), "same_op_no_op");
  hints.set("colour", "true");
  EXPECT_EQ(hints.get("colour"), nullptr);
}

TEST(Hints, ThoseThatShapeTheWindowAreFixedOnceItExists) {
  Hints hints{Settings()};
  hints.freeze();
  for (const char* key : {"alloc_shared_noncontig", "acc_single_intrinsic", "no_locks"}) {
    hints.set(key, "true");
  }
  hints.set("mpi_minimum_memory_alignment", "64");
  EXPECT_FALSE(hints.alloc_shared_noncontig || hints.acc_single_intrinsic);
  EXPECT_EQ(hints.alignment, 1);
  EXPECT_TRUE(hints.no_locks);
}

}  // namespace
}  // namespace sluice::rma
