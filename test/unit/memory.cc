// Layouts and cursors, regions, the pool and the lock word.
#include <sys/mman.h>
#include <sys/resource.h>

#include "opal/memory/cursor.h"
#include "opal/memory/pool.h"
#include "opal/memory/regions.h"
#include "opal/memory/segment.h"
#include "test/unit/support.h"

namespace sluice {
namespace {

// The offset of every byte, in type-map order.
using Offsets = std::vector<int64_t>;

void append_copies(Offsets& all, const Offsets& once, int64_t times, int64_t apart) {
  for (int64_t round = 0; round < times; ++round) {
    for (const int64_t offset : once) all.push_back(offset + round * apart);
  }
}

void append_run(Offsets& all, const Run& run) {
  Offsets block;
  append_copies(block, {run.offset}, static_cast<int64_t>(run.block), 1);
  append_copies(all, block, static_cast<int64_t>(run.blocks), run.stride);
}

// Small numbers, so that runs often touch and loops often collapse.
Offsets add_random_steps(Layout& layout, Dice& dice, int depth) {
  Offsets all;
  for (int64_t steps = dice.between(0, 4); steps > 0; --steps) {
    const int64_t times = dice.between(0, 1) ? 1 : dice.between(0, 3);
    const int64_t apart = 2 * dice.between(-4, 4);
    if (depth > 0 && dice.between(0, 2) == 0) {
      layout.begin_loop(times, apart);
      append_copies(all, add_random_steps(layout, dice, depth - 1), times, apart);
      layout.end_loop();
    } else {
      const Run run{2 * dice.between(-3, 3), 2 * static_cast<uint64_t>(dice.between(0, 2)),
                    static_cast<uint64_t>(times), apart};
      layout.add(run);
      append_run(all, run);
    }
  }
  return all;
}

template <class Check>
void for_random_shapes(Check check) {
  Dice dice;
  for (int round = 0; round < 5000 && !testing::Test::HasFailure(); ++round) {
    SCOPED_TRACE(round);
    Layout layout(2 * dice.between(-6, 6));
    const Offsets once = add_random_steps(layout, dice, 3);
    const int64_t count = dice.between(1, 3);
    Offsets expected;
    append_copies(expected, once, count, layout.extent());
    const Shape shape{&layout, static_cast<uint64_t>(count)};
    ASSERT_EQ(shape.bytes(), expected.size());
    if (!expected.empty()) check(dice, shape, expected);
  }
}

TEST(Cursor, VisitsTheBytesOfANaiveExpansionHoweverItIsCut) {
  for_random_shapes([](Dice& dice, Shape shape, const Offsets& expected) {
    EXPECT_TRUE(shape.span().low == std::ranges::min(expected));
    EXPECT_TRUE(shape.span().high == std::ranges::max(expected) + 1);
    Offsets walked;
    for (Cursor cursor(shape); walked.size() < expected.size();) {
      const uint64_t most =
          std::min<uint64_t>(dice.between(1, 12), expected.size() - walked.size());
      const sluice::Run piece = cursor.take(most);
      ASSERT_TRUE(piece.bytes() > 0 && piece.bytes() <= most);
      append_run(walked, piece);
    }
    EXPECT_EQ(walked, expected);
    for (const Layout::Step& step : shape.layout->steps()) {
      EXPECT_EQ(step.run.block % shape.layout->granule(), 0);
    }
  });
}

TEST(Cursor, GathersAndScattersFromWhereItSkippedTo) {
  for_random_shapes([](Dice& dice, Shape shape, const Offsets& offsets) {
    constexpr int64_t kMiddle = 128;
    Memory memory = dice.bytes(2 * kMiddle);
    const size_t skipped = dice.between(0, static_cast<int64_t>(offsets.size()) - 1);
    Cursor reader(shape);
    reader.skip(skipped);
    Cursor writer = reader;
    Memory packed(offsets.size() - skipped);
    reader.gather(&memory[kMiddle], packed.data(), packed.size());
    const Memory fresh = dice.bytes(packed.size());
    Memory expected = memory;
    for (size_t i = 0; i < packed.size(); ++i) {
      ASSERT_EQ(packed[i], memory.at(kMiddle + offsets[skipped + i]));
      expected[kMiddle + offsets[skipped + i]] = fresh[i];
    }
    writer.scatter(&memory[kMiddle], fresh.data(), fresh.size());
    EXPECT_EQ(memory, expected);
  });
}

TEST(Layout, ARegularTypeIsOneStepHoweverItIsSpelt) {
  Layout listed(0);
  for (int64_t i = 0; i < 10000; ++i) listed.add({24 * i, 8});
  EXPECT_EQ(listed.steps().size(), 1);
  Layout nested(0);
  nested.begin_loop(1 << 20, 1 << 24);
  nested.begin_loop(1 << 20, 16);
  nested.add({0, 4, 2, 4});
  nested.end_loop();
  nested.end_loop();
  EXPECT_EQ(nested.steps().size(), 1);
  EXPECT_EQ(nested.bytes(), uint64_t{8} << 40);
}

TEST(Layout, NestsUpToItsLimit) {
  Layout layout(100);
  for (size_t depth = 0; depth < Layout::kMaxDepth; ++depth) layout.begin_loop(2, 10);
  EXPECT_CAUSE(Cause::kType, layout.begin_loop(2, 10));
  layout.add({0, 1});
  layout.add({3, 2});
  for (size_t depth = 0; depth < Layout::kMaxDepth; ++depth) layout.end_loop();
  EXPECT_EQ(layout.bytes(), uint64_t{3} << Layout::kMaxDepth);
  Cursor cursor({&layout, 2});
  cursor.skip(3 * 7);
  EXPECT_EQ(cursor.peek().offset, 30);
}

TEST(Layout, RefusesSizesAndReachesThatWouldOverflow) {
  constexpr int64_t kFar = int64_t{1} << 62;
  EXPECT_CAUSE(Cause::kNone, Layout(0).add({0, 1, 2, kFar - 2}));
  for (const sluice::Run run : {sluice::Run{0, 1, 2, kFar},
                                {0, 1, 3, -kFar},
                                {INT64_MAX, 1},
                                {0, 1UL << 32, 1UL << 32, 0},
                                {0, 1, 5, kFar}}) {
    EXPECT_CAUSE(Cause::kType, Layout(0).add(run));
  }
  Layout layout(0);
  layout.begin_loop(kFar, 0);
  layout.add({0, 4});
  EXPECT_CAUSE(Cause::kType, layout.end_loop());
}

TEST(Regions, AStaticWindowEndsAtItsLastByte) {
  Memory memory(100);
  Regions regions(memory);
  EXPECT_TRUE(regions.covers(0, 100));
  EXPECT_FALSE(regions.covers(93, 8));
  EXPECT_FALSE(regions.covers(UINT64_MAX, 2));
  EXPECT_FALSE(regions.covers(1, UINT64_MAX));
  EXPECT_TRUE(regions.covers({92, 8, 3, -46}, 8));
  EXPECT_FALSE(regions.covers({92, 8, 3, -47}, 8));
  EXPECT_FALSE(regions.covers({0, 8, 3, INT64_MIN}, 8));
  EXPECT_FALSE(Regions(std::span<std::byte>()).covers(0, 1));
}

TEST(Regions, CoverExactlyTheBytesThatAreAttached) {
  Dice dice;
  Memory memory(128);
  const auto address = reinterpret_cast<int64_t>(memory.data());
  std::vector<int64_t> start_of(memory.size(), -1);
  Regions regions;
  for (int round = 0; round < 20000; ++round) {
    const int64_t start = dice.between(16, 48);
    const int64_t bytes = dice.between(1, 6);
    const auto owners = std::span(start_of).subspan(start, bytes);
    if (dice.between(0, 2) > 0) {
      const bool free = std::ranges::count(owners, -1) == bytes;
      EXPECT_CAUSE(free ? Cause::kNone : Cause::kAttach,
                   regions.attach(std::span(memory).subspan(start, bytes)));
      if (free) std::ranges::fill(owners, start);
    } else {
      EXPECT_CAUSE(owners[0] == start ? Cause::kNone : Cause::kRange,
                   regions.detach(&memory[start]));
      std::ranges::replace(start_of, start, -1);
    }
    sluice::Run run{dice.between(16, 48), static_cast<uint64_t>(dice.between(1, 8)),
                    static_cast<uint64_t>(dice.between(1, 3)), dice.between(-8, 8)};
    Offsets touched;
    append_run(touched, run);
    run.offset += address;
    ASSERT_EQ(regions.covers(run, run.block),
              std::ranges::all_of(touched, [&](int64_t at) { return start_of[at] >= 0; }));
  }
}

TEST(Regions, EmptyOnesCoverNothingAndDetachOnceEach) {
  Memory memory(8);
  Regions regions;
  for (int i = 0; i < 2; ++i) regions.attach({memory.data(), 0});
  EXPECT_FALSE(regions.covers(reinterpret_cast<uint64_t>(memory.data()), 1));
  for (int i = 0; i < 2; ++i) regions.detach(memory.data());
  EXPECT_CAUSE(Cause::kRange, regions.detach(memory.data()));
}

TEST(Regions, RegisterOnceButTryAgainAfterAFailureUnlessThatIsKept) {
  Memory memory(100);
  for (const auto& [key_bytes, kept, tries] :
       {std::tuple{16, false, 1}, {0, false, 2}, {0, true, 1}}) {
    CountingRegistrar registrar;
    registrar.key_bytes = key_bytes;
    Regions regions(memory);
    if (kept) regions.keep_failures();
    for (const uint64_t offset : {0, 99}) {
      const auto registration = regions.registration(offset, AccessMethod::kRdma);
      registration->run(registrar);
      EXPECT_EQ(registration->info().key_bytes, key_bytes);
    }
    EXPECT_EQ(regions.registration(100, AccessMethod::kRdma), nullptr);
    EXPECT_EQ(registrar.registered.size(), tries);
  }
}

TEST(Regions, MemoryThatIsDetachedMeanwhileIsNeverRegistered) {
  Memory memory(100);
  CountingRegistrar registrar;
  Regions regions;
  regions.attach(memory);
  const auto asked =
      regions.registration(reinterpret_cast<uint64_t>(memory.data()), AccessMethod::kRdma);
  regions.detach(memory.data())[static_cast<size_t>(AccessMethod::kRdma)]->cancel();
  asked->run(registrar);
  EXPECT_TRUE(asked->done() && asked->info().key_bytes == 0 && registrar.registered.empty());
}

TEST(Pool, BuffersNeverOverlapAndAllOfItComesBack) {
  constexpr int64_t kLargest = 4096;
  Dice dice;
  Pool pool(4 * kLargest + 100, kLargest);
  EXPECT_TRUE(pool.take(kLargest + 1).empty());
  std::vector<std::pair<Buffer, std::byte>> taken;
  uint64_t in_use = 0;
  for (int round = 0; round < 5000 || !taken.empty(); ++round) {
    if (round < 5000 && (taken.empty() || dice.between(0, 4) < 3)) {
      const uint64_t bytes = dice.between(1, kLargest >> dice.between(0, 4));
      const Buffer buffer = pool.take(bytes);
      if (buffer.empty()) {
        ASSERT_TRUE(bytes > Pool::kSmallest || in_use == pool.capacity());
        continue;
      }
      ASSERT_TRUE(buffer.size() >= bytes && buffer.size() < 2 * std::max(bytes, Pool::kSmallest));
      std::ranges::fill(buffer, taken.emplace_back(buffer, static_cast<std::byte>(round)).second);
      in_use += buffer.size();
    } else {
      std::swap(taken.back(), taken[dice.between(1, std::ssize(taken)) - 1]);
      const auto [buffer, mark] = taken.back();
      ASSERT_EQ(std::ranges::count(buffer, mark), buffer.size());
      taken.pop_back();
      pool.give(buffer);
      in_use -= buffer.size();
    }
    ASSERT_EQ(pool.in_use(), in_use);
  }
  for (int i = 0; i < 4; ++i) EXPECT_EQ(pool.take(kLargest).size(), kLargest);
  EXPECT_TRUE(pool.take(1).empty());
}

TEST(Segment, IsRefusedWithoutASignalWhereFilesMayNotBeAsLong) {
  constexpr uint64_t kBytes = 1 << 20;
  EXPECT_EQ(bytes_of(make_segment({}, kBytes)), kBytes);
  rlimit usual{};
  getrlimit(RLIMIT_FSIZE, &usual);
  const rlimit low{kBytes / 2, usual.rlim_max};
  ASSERT_EQ(setrlimit(RLIMIT_FSIZE, &low), 0);
  const Failure failure = failure_of([] { make_segment({}, kBytes); });
  setrlimit(RLIMIT_FSIZE, &usual);
  EXPECT_NE(std::string(failure.what()).find("ulimit -f"), std::string::npos) << failure.what();
}

// The kernel may collapse small pages at any time. Asking it to shows that at once.
TEST(Pool, ATouchNeverCostsAHugePage) {
  constexpr uint64_t kMi = uint64_t{1024} * 1024;
  constexpr int kCollapse = 25;  // MADV_COLLAPSE, of Linux 6.1
  Pool pool(8 * kMi, 4 * kMi);
  const Buffer buffer = pool.take(4 * kMi);
  const auto aligned = round_up(reinterpret_cast<uint64_t>(buffer.data()), 2 * kMi);
  auto* touched = reinterpret_cast<std::byte*>(aligned);
  *touched = std::byte{1};
  madvise(touched, 2 * kMi, kCollapse);
  std::vector<unsigned char> resident(2 * kMi / page_bytes());
  ASSERT_EQ(mincore(touched, 2 * kMi, resident.data()), 0);
  EXPECT_EQ(std::ranges::count(resident, 1), 1);
}

TEST(Pool, BuffersOfEverySlabMergeBack) {
  constexpr uint64_t kLargest = uint64_t{512} * 1024;
  constexpr uint64_t kParts = 7;
  Pool pool(kParts * kLargest, kLargest);
  for (const uint64_t bytes : {kLargest / 8, kLargest, kLargest / 2, kLargest}) {
    std::vector<Buffer> taken;
    while (pool.in_use() < pool.capacity()) {
      ASSERT_EQ(taken.emplace_back(pool.take(bytes)).size(), bytes);
      std::ranges::fill(taken.back(), static_cast<std::byte>(taken.size()));
    }
    for (size_t i = 0; i < taken.size(); ++i) {
      EXPECT_EQ(std::ranges::count(taken[i], static_cast<std::byte>(i + 1)), bytes);
      pool.give(taken[i]);
    }
  }
}

TEST(Pool, RegistersEachPartOfItsArenaOnce) {
  constexpr uint64_t kHalfSlab = 512 * 1024;
  Pool pool(3 * kHalfSlab, kHalfSlab);
  CountingRegistrar registrar;
  for (int i = 0; i < 3; ++i) {
    const Buffer buffer = pool.take(kHalfSlab);
    pool.registration(buffer)->run(registrar);
    ASSERT_NE(pool.registration(buffer)->get(), nullptr);
    const Buffer slab = registrar.registered.back();
    EXPECT_TRUE(slab.data() <= buffer.data() && &buffer.back() <= &slab.back());
  }
  ASSERT_EQ(registrar.registered.size(), 2);
  EXPECT_EQ(registrar.registered[0].size() + registrar.registered[1].size(), pool.capacity());
  const auto page_of = [](const std::byte& byte) {
    return reinterpret_cast<uint64_t>(&byte) / page_bytes();
  };
  const std::span one = registrar.registered[0], other = registrar.registered[1];
  EXPECT_TRUE(page_of(one.back()) < page_of(other.front()) ||
              page_of(other.back()) < page_of(one.front()));
}

}  // namespace
}  // namespace sluice
