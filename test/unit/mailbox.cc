// Both ends of the mailboxes in one process, alone and inside UCX's interfaces.
#include "opal/transport/shm/mailbox.h"

#include <poll.h>

#include <semaphore>
#include <thread>

#include "opal/transport/shm/transport.h"
#include "opal/transport/ucx/transport.h"
#include "test/unit/support.h"

namespace sluice {
namespace {

using namespace std::chrono_literals;
using Posted = MailSender::Posted;
using Messages = std::vector<Memory>;

struct Keeper final : Receiver {
  void receive(Bytes message) override { messages.emplace_back(message.begin(), message.end()); }
  Messages take() { return std::exchange(messages, {}); }

  Messages messages;
};

struct MailboxTest : testing::Test {
  static MailSender frequent_sender(SegmentHandle receiver) {
    MailSender sender(receiver);
    for (uint32_t sent = 0; sent < MailSender::kMessagesBeforeClaim; ++sent) {
      EXPECT_EQ(sender.post({}), Posted::kNo);
    }
    return sender;
  }

  Messages collect_all() {
    while (receiver.collect(keeper) > 0) {
    }
    return keeper.take();
  }

  Dice dice;
  Keeper keeper;
  MailReceiver receiver;
  MailSender sender = frequent_sender(receiver.handle());
};

TEST_F(MailboxTest, CarriesEveryLengthThatFitsOnce) {
  for (size_t bytes = 0; bytes <= Mailboxes::kLongestMessage; ++bytes) {
    const Memory message = dice.bytes(bytes);
    ASSERT_EQ(sender.post(message), Posted::kYes);
    ASSERT_EQ(collect_all(), Messages{message});
  }
  EXPECT_EQ(sender.post(dice.bytes(Mailboxes::kLongestMessage + 1)), Posted::kNo);
  EXPECT_TRUE(collect_all().empty());
}

TEST_F(MailboxTest, AFullBoxDeclinesAlsoWhereItsNumbersWrap) {
  for (uint32_t total = 0; total < 3 << 16;) {
    Messages posted;
    const int64_t tries = dice.between(1, int64_t{2} * Mailboxes::kSlots);
    for (int64_t tried = 0; tried < tries; ++tried) {
      const Memory message = dice.bytes(4);
      const bool fits = tried < Mailboxes::kSlots;
      ASSERT_EQ(sender.post(message), fits ? Posted::kYes : Posted::kNo);
      if (fits) posted.push_back(message);
    }
    ASSERT_EQ(collect_all(), posted);
    total += posted.size();
  }
}

TEST_F(MailboxTest, EachSenderHasItsOwnBoxUntilTheyRunOut) {
  Messages posted;
  for (uint32_t earlier = 1; earlier < Mailboxes::kBoxes + 2; ++earlier) {
    const Memory message = dice.bytes(Mailboxes::kLongestMessage);
    const bool has_box = earlier < Mailboxes::kBoxes;
    EXPECT_EQ(frequent_sender(receiver.handle()).post(message),
              has_box ? Posted::kYes : Posted::kNo);
    if (has_box) posted.push_back(message);
  }
  EXPECT_EQ(collect_all(), posted);
}

TEST_F(MailboxTest, DeclinesWhereTheBoxesCannotBeMapped) {
  EXPECT_EQ(frequent_sender({}).post({}), Posted::kNo);
}

TEST_F(MailboxTest, ALongMessageIsReadInPlaceOnceItsStoreIsMapped) {
  const SharedMemory store("test", 1 << 20, SharedMemory::Pages::kWhenTouched);
  const std::span place(store.start() + store.bytes() - 9001, 9001);
  for (int early = 0; early < 2; ++early) EXPECT_EQ(sender.post(place, &store), Posted::kNo);
  EXPECT_TRUE(collect_all().empty());
  EXPECT_TRUE(receiver.fall_asleep());
  EXPECT_EQ(sender.post(place, &store), Posted::kToSleeper);
  const Memory message = dice.bytes(place.size());
  std::ranges::copy(message, place.begin());  // a copy would have missed this
  for (uint32_t slot = 1; slot <= Mailboxes::kSlots; ++slot) {
    EXPECT_EQ(sender.post(place, &store), slot < Mailboxes::kSlots ? Posted::kYes : Posted::kNo);
  }
  EXPECT_EQ(collect_all(), Messages(Mailboxes::kSlots, message));
}

TEST_F(MailboxTest, NothingIsLeftInAStoreThatCannotBeMapped) {
  const Memory message = dice.bytes(9001);
  const SharedMemory none;
  for (int round = 0; round < 3; ++round) {
    EXPECT_EQ(sender.post(message, &none), Posted::kNo);
    EXPECT_TRUE(collect_all().empty());
  }
}

// The test plays a sender that has claimed the first box, and obeys no rule.
TEST_F(MailboxTest, ASlotThatReachesOutsideItselfOrItsStoreIsDropped) {
  constexpr uint64_t kBytes = 4096;
  const SharedMemory real("test", kBytes);
  const Mapping boxes = map_shared(receiver.handle(), sizeof(Mailboxes));
  uint16_t number = 0;
  const auto delivered = [&](uint16_t stamp, const auto& content) {
    auto& slot =
        reinterpret_cast<Mailboxes*>(boxes.start())->boxes[0].slots[number % Mailboxes::kSlots];
    store(slot.message.data(), content);
    slot.stamp = {++number, stamp};
    return collect_all().size();
  };
  using Place = Mailboxes::Place;
  EXPECT_EQ(delivered(Mailboxes::kLongestMessage + 1, 0), 0);
  EXPECT_EQ(delivered(Mailboxes::kPlace, Place{0, 1}), 0) << "before any store";
  EXPECT_EQ(delivered(Mailboxes::kStore, Mailboxes::Store{real.handle(), 2 * kBytes}), 0);
  EXPECT_EQ(delivered(Mailboxes::kPlace, Place{kBytes, 1}), 0)
      << "in a store that is shorter than it says";
  EXPECT_EQ(delivered(Mailboxes::kStore, Mailboxes::Store{real.handle(), kBytes}), 0);
  for (const Place place : {Place{1, kBytes}, {kBytes, 1}, {UINT64_MAX, 2}, {2, UINT64_MAX}}) {
    EXPECT_EQ(delivered(Mailboxes::kPlace, place), 0) << place.offset << " + " << place.bytes;
  }
  EXPECT_EQ(delivered(Mailboxes::kPlace, Place{1, kBytes - 1}), 1);
}

TEST_F(MailboxTest, OnlyTheFirstMessageToASleeperWakesIt) {
  EXPECT_TRUE(receiver.fall_asleep());
  EXPECT_EQ(sender.post({}), Posted::kToSleeper);
  EXPECT_EQ(sender.post({}), Posted::kYes);
  EXPECT_FALSE(receiver.fall_asleep());
  EXPECT_EQ(collect_all().size(), 2);
  EXPECT_TRUE(receiver.fall_asleep());
}

TEST_F(MailboxTest, NoMessageIsSleptThrough) {
  constexpr size_t kMessages = 20000;
  std::counting_semaphore<> bell(0);
  std::atomic<size_t> collected = 0;
  Messages posted;
  std::jthread local_peer([&](const std::stop_token& stop) {
    while (posted.size() < kMessages && !stop.stop_requested()) {
      // The next message would cover up a lost wake-up.
      if (collected < posted.size()) {
        std::this_thread::yield();
        continue;
      }
      posted.push_back(dice.bytes(dice.between(0, 100)));
      if (sender.post(posted.back()) == Posted::kToSleeper) bell.release();
    }
  });
  while ((collected += receiver.collect(keeper)) < kMessages) {
    if (receiver.fall_asleep()) {
      ASSERT_TRUE(bell.try_acquire_for(20s)) << collected;
    }
  }
  local_peer.join();
  EXPECT_EQ(keeper.messages, posted);
}

struct MailingInterfaces : testing::Test, Completion {
  // Sends enough for a box to be claimed.
  void SetUp() override {
    ASSERT_EQ(setenv("UCX_TLS", "posix", 1), 0);
    transport = add_shared_memory(open_ucx_transport(bystander, {.host_ranks = 2}), true);
    origin = transport->open_interface(keeper);
    target = transport->open_interface(keeper);
    endpoint = &origin->connect(target->address(), true);
    for (uint32_t sent = 0; sent < MailSender::kMessagesBeforeClaim; ++sent) {
      send();
      while (pending > 0 || keeper.messages.empty()) {
        origin->progress();
        target->progress();
      }
      keeper.take();
    }
  }
  void send() { pending += endpoint->send({message}, *this) == Outcome::kPending; }
  void completed(bool succeeded) override { pending -= succeeded; }

  Bystander bystander;
  Keeper keeper;
  const Memory message = Dice().bytes(40);
  int pending = 0;
  std::unique_ptr<Transport> transport;
  std::unique_ptr<Interface> origin;
  std::unique_ptr<Interface> target;
  Endpoint* endpoint = nullptr;
};

TEST_F(MailingInterfaces, MailWakesAnArmedInterface) {
  for (int round = 0; round < 3; ++round) {
    while (target->progress() > 0 || !target->arm()) {
    }
    pollfd wake_up{target->descriptor(), POLLIN, 0};
    ASSERT_EQ(poll(&wake_up, 1, 0), 0);
    send();
    ASSERT_EQ(poll(&wake_up, 1, 20000), 1);
    target->progress();
    std::erase(keeper.messages, Memory{});  // the wake-up
    EXPECT_EQ(keeper.take(), Messages{message});
  }
}

// UCX would deliver both in one poll, and a mailbox gives up one at a time.
TEST_F(MailingInterfaces, AInterfaceWithMailCannotBeArmed) {
  send();
  send();
  target->progress();
  EXPECT_EQ(keeper.take(), Messages{message});
  EXPECT_FALSE(target->arm());
  target->progress();
  EXPECT_EQ(keeper.take(), Messages{message});
}

}  // namespace
}  // namespace sluice
