// What opal/transport/transport.h promises, as tests that every transport runs:
//
//   INSTANTIATE_TEST_SUITE_P(Mine, TransportSuite, testing::Values(Subject{"name", open_mine}));
#pragma once

#include <poll.h>

#include <chrono>
#include <deque>

#include "opal/transport/transport.h"
#include "test/unit/support.h"

namespace sluice {

struct Subject {
  const char* name;
  // Called once for each of the three ranks that a test plays. Null skips the test.
  std::function<std::unique_ptr<Transport>(Runtime&)> open;
  bool same_host = false;  // as given to connect()
  bool rdma = true;        // it must give keys for put and get
  bool atomics = false;    // and serve native atomics with them

  friend std::ostream& operator<<(std::ostream& out, const Subject& subject) {
    return out << subject.name;
  }
};

// Counts the calls that have yet to end.
class PendingCalls final : public Completion {
 public:
  void note(Outcome outcome) {
    EXPECT_NE(outcome, Outcome::kFailed);
    pending_ += outcome == Outcome::kPending;
  }
  bool none() const { return pending_ == 0; }

 private:
  void completed(bool succeeded) override {
    EXPECT_TRUE(succeeded);
    EXPECT_GT(pending_--, 0) << "a call ended twice, or before it returned kPending";
  }

  int pending_ = 0;
};

class TransportSuite : public testing::TestWithParam<Subject> {
 protected:
  struct Side final : Receiver {
    void receive(Bytes message) override { heard.emplace_back(message.begin(), message.end()); }

    std::vector<Memory> heard;
    PendingCalls calls;
    std::unique_ptr<Transport> transport;
    std::unique_ptr<Interface> interface;
  };

  void SetUp() override {
    for (Side* side : {&origin, &target, &third}) {
      side->transport = GetParam().open(runtime);
      if (!side->transport) GTEST_SKIP();
      side->interface = side->transport->open_interface(*side);
    }
  }

  // Addresses travel in lists of equal length, so they come with padding.
  Endpoint& connect(Side& from, const Side& to) const {
    Memory address = to.interface->address();
    address.resize(address.size() + 13);
    return from.interface->connect(address, GetParam().same_host);
  }

  // Returns the message, which lasts as long as the test.
  const Memory& send(Side& from, Endpoint& endpoint, size_t bytes) {
    const Memory& message = buffers.emplace_back(dice.bytes(bytes));
    from.calls.note(endpoint.send({message}, from.calls));
    return message;
  }

  static bool poll_until(std::initializer_list<Side*> sides, const std::function<bool()>& done) {
    const auto limit = std::chrono::steady_clock::now() + std::chrono::seconds(30);
    while (!done()) {
      if (std::chrono::steady_clock::now() > limit) return false;
      for (Side* side : sides) side->interface->progress();
    }
    return true;
  }
  bool settle() {
    return poll_until({&origin, &target}, [&] { return origin.calls.none(); });
  }

  // In any order, and each once.
  void expect_heard(Side& side, std::vector<Memory> sent) {
    ASSERT_TRUE(poll_until({&origin, &target, &third},
                           [&] {
                             return side.heard.size() >= sent.size() && origin.calls.none() &&
                                    target.calls.none() && third.calls.none();
                           }))
        << side.heard.size() << " of " << sent.size() << " messages came";
    std::ranges::sort(sent);
    std::ranges::sort(side.heard);
    EXPECT_TRUE(std::exchange(side.heard, {}) == sent);
  }

  Bystander runtime;
  Dice dice;
  std::deque<Memory> buffers;
  Side origin, target, third;
};

TEST_P(TransportSuite, MessagesOfAllLengthsArriveWhole) {
  Endpoint& endpoint = connect(origin, target);
  std::vector<Memory> sent;
  for (size_t power = 32; power <= 512 << 10; power *= 2) {
    for (const size_t bytes : {power, power + 1, 2 * power - 9})
      sent.push_back(send(origin, endpoint, bytes));
  }
  expect_heard(target, sent);
  EXPECT_EQ(endpoint.failure(), "");
  EXPECT_NE(endpoint.transports(), "");
  EXPECT_GE(endpoint.longest_whole_message(), 256);
}

TEST_P(TransportSuite, TwoOriginsMayFloodATargetThatFloodsBack) {
  Endpoint& first = connect(origin, target);
  Endpoint& second = connect(third, target);
  Endpoint& back = connect(target, origin);
  std::vector<Memory> sent;
  std::vector<Memory> sent_back;
  for (int round = 0; round < 600; ++round) {
    const int64_t longest = round % 8 == 0 ? 20000 : 300;
    sent.push_back(send(origin, first, dice.between(32, longest)));
    sent.push_back(send(third, second, dice.between(32, longest)));
    sent_back.push_back(send(target, back, dice.between(32, longest)));
  }
  expect_heard(target, sent);
  expect_heard(origin, sent_back);
}

TEST_P(TransportSuite, ATargetThatDoesNotPollHoldsUpNoOther) {
  Endpoint& idle = connect(origin, third);
  Endpoint& busy = connect(origin, target);
  expect_heard(third, {send(origin, idle, 32)});
  std::vector<Memory> unread;
  unread.reserve(1000);
  while (unread.size() < 1000) unread.push_back(send(origin, idle, 8000));
  const Memory& urgent = send(origin, busy, 8000);
  ASSERT_TRUE(poll_until({&origin, &target}, [&] { return !target.heard.empty(); }));
  expect_heard(target, {urgent});
  expect_heard(third, unread);
}

TEST_P(TransportSuite, APayloadFollowsItsHead) {
  Endpoint& endpoint = connect(origin, target);
  if (endpoint.least_zero_copy() == kNoZeroCopy) GTEST_SKIP() << "it takes no payload";
  for (const uint64_t bytes : {endpoint.least_zero_copy(), endpoint.least_zero_copy() + 50001}) {
    const Memory head = dice.bytes(56);
    const Memory payload = dice.bytes(bytes);
    origin.calls.note(endpoint.send({head, payload}, origin.calls));
    Memory whole = head;
    whole.insert(whole.end(), payload.begin(), payload.end());
    expect_heard(target, {whole});
  }
}

TEST_P(TransportSuite, AMessageWakesAnArmedInterface) {
  Interface& sleeper = *target.interface;
  if (!sleeper.wakes()) GTEST_SKIP() << "it wakes no thread";
  Endpoint& endpoint = connect(origin, target);
  expect_heard(target, {send(origin, endpoint, 32)});
  for (int round = 0; round < 20; ++round) {
    ASSERT_TRUE(poll_until({&origin}, [&] { return sleeper.progress() == 0 && sleeper.arm(); }));
    const Memory& message = send(origin, endpoint, round % 2 == 0 ? 40 : 4000);
    pollfd wake_up{sleeper.descriptor(), POLLIN, 0};
    ASSERT_TRUE(poll_until({&origin}, [&] { return poll(&wake_up, 1, 0) == 1; })) << round;
    expect_heard(target, {message});
  }
}

TEST_P(TransportSuite, PendingCallsEndWithTheirInterface) {
  Endpoint& endpoint = connect(origin, target);
  expect_heard(target, {send(origin, endpoint, 32)});
  struct Ignored final : Completion {
    void completed(bool /*succeeded*/) override {}
  } ignored;
  const Memory message = dice.bytes(8000);
  for (int unread = 0; unread < 2000; ++unread)
    ASSERT_NE(endpoint.send({message}, ignored), Outcome::kFailed);
  origin.interface.reset();
  const Memory& later = send(third, connect(third, target), 32);
  EXPECT_TRUE(poll_until({&third, &target}, [&] {
    return third.calls.none() && std::ranges::count(target.heard, later) == 1;
  }));
}

// A transport that lacks a method says so, and batches serve instead.
TEST_P(TransportSuite, ASingleCopyWorksOrHasNoKey) {
  Memory exposed = dice.bytes(50000);
  Endpoint& endpoint = connect(origin, target);
  EXPECT_EQ(endpoint.unpack(Memory(24), AccessMethod::kSingleCopy), nullptr) << "a stranger's key";
  const auto registration = target.transport->register_memory(exposed, AccessMethod::kSingleCopy);
  if (!registration) return;
  const auto key = endpoint.unpack(registration->key(), AccessMethod::kSingleCopy);
  ASSERT_NE(key, nullptr);
  Memory fetched(exposed.size());
  ASSERT_TRUE(key->copy(Action::kGet, fetched, reinterpret_cast<uint64_t>(exposed.data())));
  EXPECT_EQ(fetched, exposed);
}

TEST_P(TransportSuite, PutsHaveLandedAfterAFlushAndGetsReadThem) {
  Memory exposed(300000);
  const auto registration = target.transport->register_memory(exposed, AccessMethod::kRdma);
  ASSERT_EQ(registration != nullptr, GetParam().rdma);
  if (!registration) return;
  Endpoint& endpoint = connect(origin, target);
  const auto key = endpoint.unpack(registration->key(), AccessMethod::kRdma);
  ASSERT_NE(key, nullptr);
  for (const size_t bytes : {1, 8, 4097, 250000}) {
    const std::span place = std::span(exposed).subspan(dice.between(0, 999), bytes);
    const RemoteMemory remote{key.get(), reinterpret_cast<uint64_t>(place.data())};
    const Memory sent = dice.bytes(bytes);
    origin.calls.note(endpoint.put(sent, remote, origin.calls));
    origin.calls.note(endpoint.flush(origin.calls));
    ASSERT_TRUE(settle());
    EXPECT_TRUE(std::ranges::equal(place, sent)) << bytes;
    Memory fetched(bytes);
    origin.calls.note(endpoint.get(fetched, remote, origin.calls));
    ASSERT_TRUE(settle());
    EXPECT_TRUE(fetched == sent) << bytes;
  }
}

TEST_P(TransportSuite, NativeAtomicsFetchAndUpdate) {
  if (!GetParam().atomics) GTEST_SKIP() << "it has no native atomics";
  uint64_t cell = 5;
  const auto registration = target.transport->register_memory(
      std::as_writable_bytes(std::span(&cell, 1)), AccessMethod::kRdma);
  ASSERT_NE(registration, nullptr);
  Endpoint& endpoint = connect(origin, target);
  const auto key = endpoint.unpack(registration->key(), AccessMethod::kRdma);
  ASSERT_NE(key, nullptr);
  const auto fetched_by = [&](NativeAtomic atomic) {
    const RemoteMemory remote{key.get(), reinterpret_cast<uint64_t>(&cell)};
    origin.calls.note(endpoint.atomic(atomic, remote, origin.calls));
    EXPECT_TRUE(settle());
    return atomic.fetched;
  };
  EXPECT_EQ(fetched_by({{Action::kAccumulate, Element::kUint64, Op::kSum}, 2}), 5);
  EXPECT_EQ(fetched_by({{Action::kCompareSwap, Element::kUint64}, 1, 6}), 7);
  EXPECT_EQ(fetched_by({{Action::kCompareSwap, Element::kUint64}, 9, 7}), 7);
  EXPECT_EQ(cell, 9);
}

}  // namespace sluice
