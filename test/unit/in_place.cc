// The buffers of batches that a neighbour reads where they lie.
#include "opal/channel/outbox.h"
#include "test/unit/memory_fabric.h"
#include "test/unit/support.h"

namespace sluice {
namespace {

using namespace memory_fabric;

constexpr uint32_t kBatchBytes = 1024;
constexpr uint32_t kPoolBatches = 16;

// It never gets round to reading.
struct SlowNeighbour final : MemoryEndpoint {
  using MemoryEndpoint::MemoryEndpoint;

  std::optional<Outcome> send_in_place(Bytes message, const OfferedMemory& /*store*/,
                                       Completion& /*done*/) override {
    unread.push_back(message);
    return Outcome::kDone;
  }
  Outcome send(Bytes /*message*/, const Registration* /*registration*/,
               Completion& /*done*/) override {
    return Outcome::kDone;
  }

  std::vector<Bytes> unread;
};

struct InPlace : testing::Test {
  InPlace() { station.peers[1].endpoint = &neighbour; }

  void send(Action action) {
    constexpr uint32_t kBytes = kBatchBytes - 100;
    Memory data = dice.bytes(kBytes);
    ASSERT_EQ(outbox.make_room({kBytes + 50, kBytes + 50, 0}), Outbox::Room::kReady);
    outbox.append({action}, 0, data.data(), data.data(), kBytes, copy_bytes);
    outbox.seal(0);
  }

  Dice dice;
  Bystander host;
  Backlog backlog;
  std::deque<Mailbox> mailboxes{1};
  SlowNeighbour neighbour{backlog, mailboxes[0], Lane::kSameNode};
  MemoryFabric fabric{mailboxes, Lane::kSameNode};
  Directory directory;
  Station station{
      host,
      fabric,
      directory,
      0,
      false,
      Depot(uint64_t{2} * kPoolBatches * kBatchBytes, kBatchBytes, Pool::Readers::kNeighbours)};
  Control control;
  Exposure exposure{{1, kBatchBytes, kPoolBatches}, 0, &control, Regions(), {}};
  Tallies tallies;
  Courier courier{station, exposure, 1};
  Outbox outbox{station.depot, courier, exposure, tallies};
};

TEST_F(InPlace, AnAcknowledgementReturnsTheBuffer) {
  send(Action::kPut);
  EXPECT_EQ(neighbour.unread.size(), 1);
  outbox.acknowledge(outbox.sealed());
  EXPECT_EQ(station.depot.in_use(), 0);
}

TEST_F(InPlace, ABatchThatFetchesIsCopied) {
  send(Action::kGet);
  EXPECT_TRUE(neighbour.unread.empty());
}

TEST_F(InPlace, AbandonedBatchesStayIntactAndCostAtMostAQuarterOfThePool) {
  for (uint32_t batch = 0; batch < kPoolBatches / 2; ++batch) send(Action::kPut);
  ASSERT_EQ(neighbour.unread.size(), kPoolBatches / 4);
  std::vector<Memory> sent;
  for (const Bytes message : neighbour.unread) sent.emplace_back(message.begin(), message.end());
  outbox.abandon();
  for (uint32_t batch = 0; batch < kPoolBatches * 3 / 4; ++batch) {
    const Buffer buffer = station.depot.outgoing.take(kBatchBytes);
    ASSERT_FALSE(buffer.empty());
    std::ranges::fill(buffer, std::byte{});
  }
  for (size_t i = 0; i < sent.size(); ++i) {
    EXPECT_TRUE(std::ranges::equal(sent[i], neighbour.unread[i])) << i;
  }
}

}  // namespace
}  // namespace sluice
