// The buffers of batches that a local peer reads where they lie.
#include "opal/channel/outbox.h"
#include "test/unit/memory_transport.h"
#include "test/unit/support.h"

namespace sluice {
namespace {

using namespace memory_transport;

constexpr uint32_t kBatchBytes = 1024;
constexpr uint32_t kPoolBatches = 16;

// It never gets round to reading.
struct SlowLocalPeer final : MemoryEndpoint {
  using MemoryEndpoint::MemoryEndpoint;

  Outcome send(const Outgoing& message, Completion& /*done*/) override {
    if (message.shared) unread.push_back(message.head);
    return Outcome::kDone;
  }

  std::vector<Bytes> unread;
};

struct InPlace : testing::Test {
  InPlace() { context.peers[1].endpoint = &local_peer; }

  void send(Action action) {
    constexpr uint32_t kBytes = kBatchBytes - 100;
    Memory data = dice.bytes(kBytes);
    ASSERT_EQ(outbox.make_room({kBytes + 50, kBytes + 50, 0}), Outbox::Room::kReady);
    outbox.writer().append({action}, 0, data.data(), data.data(), kBytes);
    outbox.seal(0);
  }

  Dice dice;
  Bystander runtime;
  Backlog backlog;
  std::deque<Mailbox> mailboxes{1};
  SlowLocalPeer local_peer{backlog, mailboxes[0], LinkKind::kSameHost};
  Directory directory;
  WorkerContext context{runtime, directory, 0, false,
                        BufferPools(uint64_t{2} * kPoolBatches * kBatchBytes, kBatchBytes,
                                    Pool::Readers::kLocalPeers)};
  Guard guard{context.mutex};
  Control control;
  WindowState state{{1, kBatchBytes, kPoolBatches}, 0, &control, Regions(), {}};
  Tallies tallies;
  Sender sender{context, state, 1};
  Outbox outbox{context.pools, sender, state, tallies};
};

TEST_F(InPlace, AnAcknowledgementReturnsTheBuffer) {
  send(Action::kPut);
  EXPECT_EQ(local_peer.unread.size(), 1);
  outbox.acknowledge(outbox.sealed());
  EXPECT_EQ(context.pools.in_use(), 0);
}

TEST_F(InPlace, ABatchThatFetchesIsCopied) {
  send(Action::kGet);
  EXPECT_TRUE(local_peer.unread.empty());
}

TEST_F(InPlace, AbandonedBatchesStayIntactAndCostAtMostAQuarterOfThePool) {
  for (uint32_t batch = 0; batch < kPoolBatches / 2; ++batch) send(Action::kPut);
  ASSERT_EQ(local_peer.unread.size(), kPoolBatches / 4);
  std::vector<Memory> sent;
  for (const Bytes message : local_peer.unread) sent.emplace_back(message.begin(), message.end());
  outbox.abandon();
  for (uint32_t batch = 0; batch < kPoolBatches * 3 / 4; ++batch) {
    const Buffer buffer = context.pools.outgoing.take(kBatchBytes);
    ASSERT_FALSE(buffer.empty());
    std::ranges::fill(buffer, std::byte{});
  }
  for (size_t i = 0; i < sent.size(); ++i) {
    EXPECT_TRUE(std::ranges::equal(sent[i], local_peer.unread[i])) << i;
  }
}

}  // namespace
}  // namespace sluice
