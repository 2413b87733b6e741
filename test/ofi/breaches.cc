// The strict provider must be able to fail: each test here breaks one of its rules.
#include <gtest/gtest.h>
#include <rdma/fi_errno.h>
#include <rdma/fi_rma.h>
#include <rdma/fi_tagged.h>

#include <cfenv>

#include "opal/transport/ofi/device.h"

namespace sluice::ofi {
namespace {

// Its calls are lawful until a test spoils a member.
class Breach : public testing::Test {
 protected:
  void SetUp() override {
    ASSERT_EQ(fi_av_insert(device.addresses(), device.address().data(), 1, &self, 0, nullptr), 1);
    message.addr = copy.addr = self;
  }

  void send() {
    while (fi_tsendmsg(device.endpoint(), &message, FI_COMPLETION) == -FI_EAGAIN) continue;
  }
  void write(uint64_t flags = FI_DELIVERY_COMPLETE) {
    while (fi_writemsg(device.endpoint(), &copy, flags) == -FI_EAGAIN) continue;
  }
  // Long enough for the provider to try every post.
  void poll() {
    fi_cq_tagged_entry entry{};
    for (int round = 0; round < 100; ++round) fi_cq_read(device.queue(), &entry, 1);
  }
  fid_mr* register_only(const void* start, uint64_t key = 0) {
    fid_mr* opened = nullptr;
    fi_mr_reg(device.domain(), start, 8, FI_SEND, 0, key, 0, &opened, nullptr);
    return opened;
  }

  Device device{std::move(find_offers().front())};
  std::vector<std::byte> memory = std::vector<std::byte>(200000);
  std::unique_ptr<Region> region =
      device.register_region(memory, FI_SEND | FI_WRITE | FI_REMOTE_WRITE);
  void* descriptor = region->descriptor();
  fi_addr_t self = 0;
  fi_context2 context{};
  iovec buffer{memory.data(), 8};
  fi_rma_iov remote{reinterpret_cast<uint64_t>(&memory[8]), 8, load<Key>(region->key().data()).key};
  fi_msg_tagged message{&buffer, &descriptor, 1, 0, 0, 0, &context, 0};
  fi_msg_rma copy{&buffer, &descriptor, 1, 0, &remote, 1, &context, 0};
};

TEST_F(Breach, NoneInALawfulWrite) {
  memory[0] = std::byte{7};
  write();
  EXPECT_EQ(memory[8], std::byte{0}) << "progress is manual";
  while (memory[8] != std::byte{7}) poll();
}

TEST_F(Breach, OfAContext) {
  EXPECT_DEATH((message.context = nullptr, send()), "needs a context");
  EXPECT_DEATH((send(), write()), "one post at a time");
  EXPECT_DEATH((send(), context.internal[7] = nullptr, poll()), "a context is the provider's");
  EXPECT_DEATH((send(), buffer.iov_len = 4, poll()), "an iovec is the provider's");
}

TEST_F(Breach, OfALimit) {
  EXPECT_DEATH((message.iov_count = 2, send()), "one buffer");
  EXPECT_DEATH((buffer.iov_len = memory.size(), send()), "max_msg_size");
  EXPECT_DEATH((message.ignore = UINT64_MAX, send()), "48 bits");
  EXPECT_DEATH(Device{std::move(find_offers().front())}, "no context left");
  EXPECT_DEATH((setenv("STRICT_LIKE_CXI", "", 1), register_only(&self, UINT64_MAX)), "32 bits");
}

TEST_F(Breach, OfALocalRegion) {
  EXPECT_DEATH((descriptor = nullptr, send()), "needs the descriptor");
  EXPECT_DEATH((descriptor = fi_mr_desc(register_only(memory.data())), send()), "enabled region");
  EXPECT_DEATH((buffer.iov_base = &self, send()), "must lie in its region");
  EXPECT_DEATH(fi_readmsg(device.endpoint(), &copy, 0), "lacks the access");
  EXPECT_DEATH(register_only(nullptr), "must be allocated");
  EXPECT_DEATH(fi_mr_enable(register_only(&self)), "must be bound");
  EXPECT_DEATH((send(), region.reset(), poll()), "must outlast the posts");
  EXPECT_DEATH(device.close_endpoint(), "must outlast its regions");
}

TEST_F(Breach, OfAWrite) {
  EXPECT_DEATH(write(FI_TRANSMIT_COMPLETE), "FI_DELIVERY_COMPLETE");
  EXPECT_DEATH((remote.addr = 8, write()), "must be virtual");
  EXPECT_DEATH((remote.key = fi_mr_key(register_only(&self)), write()), "before its region");
}

TEST_F(Breach, OfTheFloatingPointEnvironment) {
  if (feenableexcept(FE_DIVBYZERO) < 0) GTEST_SKIP() << "this CPU has no traps";
  EXPECT_DEATH(poll(), "traps must be off");
  fedisableexcept(FE_DIVBYZERO);
}

// In a new process, since a monitor stays for good.
TEST(BreachAtStart, OfTheMemoryMonitor) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  Offer offer = std::move(find_offers().front());
  offer.traits.medium = Traits::Medium::kUdp;  // which has no registration cache
  EXPECT_DEATH(Device{std::move(offer)}, "would patch");
}

}  // namespace
}  // namespace sluice::ofi
