// The shared-memory transport under real threads, alone and in the engine.
#include <poll.h>

#include "test/unit/cells.h"
#include "test/unit/shm_host.h"

namespace threaded {
namespace {

// Sends to one peer, and counts what it hears: messages that repeat one byte.
class Talker final : public Receiver, public Completion {
 public:
  void receive(Bytes message) override {
    EXPECT_EQ(std::ranges::count(message, message[0]), message.size());
    ++heard;
  }
  void completed(bool succeeded) override { pending_ = !succeeded; }

  void send(Endpoint& endpoint, size_t bytes) {
    const std::vector message(bytes, static_cast<std::byte>(bytes));
    pending_ = endpoint.send({message}, *this) == Outcome::kPending;
    while (pending_) {
      if (interface->progress() == 0) std::this_thread::yield();
    }
  }
  // Sleeps whenever it may.
  void hear(size_t messages) {
    while (heard < messages) {
      if (interface->progress() > 0 || !interface->arm()) continue;
      pollfd wake_up{interface->descriptor(), POLLIN, 0};
      ASSERT_EQ(poll(&wake_up, 1, 30000), 1) << "slept through message " << heard;
    }
  }

  std::unique_ptr<Interface> interface;
  size_t heard = 0;

 private:
  bool pending_ = false;
};

// One transport has all the mailboxes, so that ThreadSanitizer sees each at one address.
struct OneMapping : testing::Test {
  OneMapping() {
    for (Talker& talker : talkers) talker.interface = transport->open_interface(talker);
  }
  Endpoint& connect(size_t from, size_t to) {
    return talkers[from].interface->connect(talkers[to].interface->address(), true);
  }

  std::unique_ptr<ShmTransport> transport = ShmHost(1, 5).open();
  std::array<Talker, 5> talkers;
};

TEST_F(OneMapping, ManySendersFloodASleeper) {
  constexpr size_t kEach = 600;
  in_threads(talkers.size(), [&](size_t own) {
    if (own == 0) return talkers[0].hear(kEach * (talkers.size() - 1));
    Endpoint& endpoint = connect(own, 0);
    for (size_t i = 0; i < kEach; ++i)
      talkers[own].send(endpoint, 1 + i * own * 37 % (i % 8 ? 900 : 30000));
  });
}

// No later message covers up a lost wakeup.
TEST_F(OneMapping, NoMessageIsSleptThrough) {
  in_threads(2, [&](size_t own) {
    Endpoint& endpoint = connect(own, 1 - own);
    for (size_t round = 0; round < 3000 && !HasFailure(); ++round) {
      talkers[own].hear(round + own);
      talkers[own].send(endpoint, 40);
    }
  });
}

Conditions on_one_host() { return {.ranks = 3, .ranks_per_host = 3, .mailboxes = true}; }

void count_on_all(Seat& seat, Cells& cells, int rounds) {
  cells.share_epoch([&](size_t) {
    for (int i = 0; i < rounds * 3; ++i) cells.fetch_and_add(i % 3, 0, 1);
  });
  cells->passive().lock_all(false);
  EXPECT_EQ(cells.fetch_and_add(static_cast<int>(seat.rank()), 0, 0), 3 * kThreads * rounds);
  cells->passive().unlock_all();
}

TEST(OneHost, WindowsMadeAtOnceNeedNoNetwork) {
  run_job(on_one_host(), [](Seat& seat) {
    in_threads(kThreads, [&](size_t thread) {
      Seat own = seat.duplicate(thread);
      Cells cells(own, 1);
      count_on_all(own, cells, 10);
    });
    EXPECT_EQ(seat.member.networks_opened, 0);
  });
}

TEST(OneHost, TheNetworkStartsWhileTheWorkersAreBusy) {
  run_job(on_one_host(), [](Seat& seat) {
    Cells local(seat, 1);
    in_threads(2, [&](size_t thread) {
      if (thread == 0) return count_on_all(seat, local, 60);
      Seat far = seat.duplicate(0);
      far.apart = true;
      Cells remote(far, 1);
      count_on_all(far, remote, 10);
    });
    EXPECT_EQ(seat.member.networks_opened, 1);
  });
}

TEST(TwoNetworks, FailTheWindowOnAllRanks) {
  run_job({.ranks = 3}, [](Seat& seat) {
    seat.member.network_name = seat.rank() < 2 ? "ucx" : "ofi";
    try {
      const Cells cells(seat, 1);
      ADD_FAILURE() << "the window was made";
    } catch (const Failure& failure) {
      EXPECT_NE(std::string(failure.what()).find("rank 0 uses ucx and rank 2 uses ofi"),
                std::string::npos);
    }
  });
}

}  // namespace
}  // namespace threaded
