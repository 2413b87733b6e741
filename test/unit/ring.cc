// The ring of a mailbox, with writers that stop between drawing a ticket and stamping its slot.
#include "opal/transport/shm/ring.h"

#include <set>

#include "test/unit/support.h"

namespace sluice {
namespace {

using SmallRing = Ring<5, kLinePair>;

struct RingTest : testing::Test {
  void finish(uint64_t ticket, uint64_t value) {
    store(writer.content(ticket), value);
    writer.stamp(ticket, sizeof value);
  }
  bool write(uint64_t value) {
    const auto ticket = writer.draw();
    if (ticket) finish(*ticket, value);
    return ticket.has_value();
  }
  std::vector<uint64_t> poll(uint32_t times) {
    std::vector<uint64_t> values;
    while (times-- > 0) {
      reader.collect(SmallRing::kSlots, [&](Bytes content, uint16_t) {
        values.push_back(load<uint64_t>(content.data()));
      });
    }
    return values;
  }

  SmallRing ring{};
  RingWriter<SmallRing> writer{ring};
  RingReader<SmallRing> reader{ring};
};

TEST_F(RingTest, RefusesWhenFull) {
  for (uint64_t value = 0; value < SmallRing::kSlots; ++value) EXPECT_TRUE(write(value));
  EXPECT_FALSE(write(9));
  EXPECT_EQ(poll(1), std::vector<uint64_t>{0}) << "the first after a pause is answered at once";
  EXPECT_TRUE(write(5));
  EXPECT_EQ(poll(1), (std::vector<uint64_t>{1, 2, 3, 4, 5}));
  EXPECT_TRUE(reader.drained());
}

TEST_F(RingTest, WritersThatStopCostOneSlotEachAndAreHeardWhenTheyGoOn) {
  std::vector<uint64_t> stopped(SmallRing::kSlots - 1);
  for (uint64_t& ticket : stopped) ticket = *writer.draw();
  for (uint64_t value = 0; value < 100; ++value) {
    ASSERT_TRUE(write(value));
    ASSERT_EQ(poll(2 * reader.kPollsPerLook), std::vector{value});
    EXPECT_TRUE(reader.drained());
  }
  for (const uint64_t ticket : stopped) {
    finish(ticket, 1000 + ticket);
    EXPECT_FALSE(reader.drained());
    EXPECT_EQ(poll(1), std::vector{1000 + ticket});
  }
}

TEST_F(RingTest, ASlotThatClaimsMoreThanItHoldsIsDropped) {
  writer.stamp(*writer.draw(), SmallRing::kRoom + 1);
  write(7);
  EXPECT_EQ(poll(2), std::vector<uint64_t>{7});
}

// Writers take their two steps at random times, each with its own stale view of the reader.
TEST_F(RingTest, AnyScheduleDeliversEachValueOnceAndNoSleepMissesOne) {
  struct Writer {
    RingWriter<SmallRing> ring;
    std::optional<uint64_t> ticket{};
  };
  std::vector<Writer> writers(7, Writer{writer});
  Dice dice;
  std::set<uint64_t> unread;
  uint64_t written = 0;
  for (int step = 0; step < 300000; ++step) {
    const int64_t choice = dice.between(0, std::ssize(writers) + 1);
    if (choice < std::ssize(writers)) {
      Writer& chosen = writers[choice];
      if (!chosen.ticket) {
        chosen.ticket = chosen.ring.draw();
        if (chosen.ticket) store(chosen.ring.content(*chosen.ticket), ++written);
      } else if (dice.between(0, 3 * choice) == 0) {
        unread.insert(load<uint64_t>(chosen.ring.content(*chosen.ticket)));
        chosen.ring.stamp(*std::exchange(chosen.ticket, {}), sizeof written);
      }
    } else if (choice == std::ssize(writers)) {
      for (const uint64_t value : poll(1)) ASSERT_EQ(unread.erase(value), 1) << value;
    } else if (reader.drained()) {
      ASSERT_TRUE(unread.empty());
    }
  }
  EXPECT_GT(written, 10000);
  for (const uint64_t value : poll(SmallRing::kSlots * reader.kPollsPerLook)) unread.erase(value);
  EXPECT_TRUE(unread.empty());
}

}  // namespace
}  // namespace sluice
