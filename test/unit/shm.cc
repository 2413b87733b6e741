// The shared-memory transport: the suite of all transports, and peers that stop, die or lie.
#include <sys/mman.h>
#include <sys/wait.h>

#include <csignal>

#include "opal/transport/shm/mailbox.h"
#include "test/unit/shm_host.h"
#include "test/unit/transport_suite.h"

namespace sluice {
namespace {

std::unique_ptr<Transport> open_on_one_host(Runtime& /*runtime*/) {
  static ShmHost host(1000);
  return host.open();
}

const Subject kShm{.name = "shm", .open = open_on_one_host, .same_host = true, .rdma = false};

INSTANTIATE_TEST_SUITE_P(Shm, TransportSuite, testing::Values(kShm));

class ShmPeers : public TransportSuite {
 protected:
  // The child plays `third`. It stops in the middle of a message, as it touches `page`, and goes on
  // when it is continued.
  pid_t stop_third_in_a_message(size_t bytes) {
    static void* page;
    page = mmap(nullptr, 1 << 16, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    const pid_t child = fork();
    if (child == 0) {
      signal(SIGSEGV, [](int) {
        raise(SIGSTOP);
        mprotect(page, 1 << 16, PROT_READ);
      });
      connect(third, target).send({{static_cast<std::byte*>(page), bytes}}, third.calls);
      _exit(0);
    }
    munmap(page, 1 << 16);
    int status = 0;
    EXPECT_TRUE(waitpid(child, &status, WUNTRACED) == child && WIFSTOPPED(status));
    return child;
  }

  void expect_many_laps(Endpoint& endpoint, size_t bytes) {
    std::vector<Memory> sent;
    sent.reserve(300);
    while (sent.size() < 300) sent.push_back(send(origin, endpoint, bytes));
    expect_heard(target, sent);
  }
};

INSTANTIATE_TEST_SUITE_P(Shm, ShmPeers, testing::Values(kShm));

TEST_P(ShmPeers, ASenderThatStopsOrDiesInAMessageHoldsUpNoOther) {
  Endpoint& endpoint = connect(origin, target);
  for (const int signal : {SIGCONT, SIGKILL}) {
    for (const size_t bytes : {100, 5000, 20000}) {
      const pid_t child = stop_third_in_a_message(bytes);
      expect_many_laps(endpoint, bytes);
      kill(child, signal);
      waitpid(child, nullptr, 0);
      if (signal == SIGCONT) expect_heard(target, {Memory(bytes)});
      expect_many_laps(endpoint, bytes);
      EXPECT_TRUE(target.interface->progress() == 0 && target.interface->arm());
    }
  }
}

TEST_P(ShmPeers, ADeadPeerIsNoticedAndItsBacklogFails) {
  struct Failures final : Completion {
    void completed(bool succeeded) override { count += !succeeded; }
    int count = 0;
  } failures;
  const std::unique_ptr<Transport> transport = open_on_one_host(runtime);
  auto victim = transport->open_interface(third);
  Endpoint& endpoint = origin.interface->connect(victim->address(), true);
  const Memory message = dice.bytes(5000);
  int pending = 0;
  while (pending < 3) pending += endpoint.send({message}, failures) == Outcome::kPending;
  endpoint.probe();
  EXPECT_EQ(endpoint.failure(), "");
  // All that a death does is to close the socket.
  dup2(origin.interface->descriptor(), victim->descriptor());
  EXPECT_TRUE(poll_until({&origin}, [&] { return failures.count == pending; }));
  EXPECT_EQ(endpoint.failure(), "its process has died");
  EXPECT_EQ(endpoint.send({message}, failures), Outcome::kFailed);
}

TEST_P(ShmPeers, APeerThatEndedInGoodOrderIsNoFailure) {
  Endpoint& endpoint = connect(origin, third);
  while (origin.calls.none()) send(origin, endpoint, 100);
  third.interface.reset();
  endpoint.probe();
  EXPECT_TRUE(settle());
  EXPECT_EQ(endpoint.failure(), "");
}

// Unread datagrams fill the sender's socket before it has woken them all.
TEST_P(ShmPeers, OneSenderWakesAFullHost) {
  constexpr uint32_t kSleepers = 400;
  ShmHost host(1, kSleepers + 1);
  const auto transport = host.open();
  const auto sender = transport->open_interface(origin);
  std::vector<std::unique_ptr<Interface>> sleepers(kSleepers);
  for (auto& sleeper : sleepers) {
    sleeper = transport->open_interface(target);
    ASSERT_TRUE(sleeper->arm());
    send(origin, sender->connect(sleeper->address(), true), 32);
    pollfd wake_up{sleeper->descriptor(), POLLIN, 0};
    ASSERT_EQ(poll(&wake_up, 1, 0), 1);
  }
}

TEST_P(ShmPeers, AFragmentThatReachesOutsideItsMessageIsDropped) {
  ShmHost host(1);
  const auto transport = host.open();
  const auto interface = transport->open_interface(target);
  RingWriter writer(transport->find(id_of(transport->home_segment()), 0)->long_ring);
  const auto delivers = [&](FragmentHead fragment, size_t bytes) {
    const uint64_t ticket = *writer.draw();
    store(writer.content(ticket), fragment);
    writer.stamp(ticket, bytes, Mailbox::kFragmentTag);
    interface->progress();
    return !std::exchange(target.heard, {}).empty();
  };
  constexpr size_t kHead = sizeof(FragmentHead);
  EXPECT_FALSE(delivers({1, 0, 0}, kHead - 1));
  EXPECT_FALSE(delivers({2, 100, 1}, kHead + 100));
  EXPECT_FALSE(delivers({3, 100, UINT32_MAX}, kHead + 100));
  EXPECT_FALSE(delivers({4, 200, 100}, kHead + 100));
  EXPECT_FALSE(delivers({4, 9000, 8000}, kHead + 100)) << "its message has grown";
  EXPECT_TRUE(delivers({4, 200, 0}, kHead + 100));
}

TEST_P(ShmPeers, AnAddressOutsideTheSegmentsIsRefused) {
  ShmHost elsewhere(2);
  const auto transport = elsewhere.open();
  const auto stranger = transport->open_interface(third);
  EXPECT_CAUSE(Cause::kSystem, origin.interface->connect(stranger->address(), true));
  const SegmentId segment = id_of(transport->home_segment());
  EXPECT_NE(transport->find(segment, sizeof(Mailbox)), nullptr);
  EXPECT_EQ(transport->find(segment, 2 * sizeof(Mailbox)), nullptr);
  EXPECT_EQ(transport->find(segment, sizeof(Mailbox) + 1), nullptr);
}

}  // namespace
}  // namespace sluice
