// The assertions of a debug build. Other builds have none to test.
#include "opal/channel/buffer_pools.h"
#include "test/unit/support.h"

namespace sluice {
namespace {

struct Invariants : testing::Test {
  void SetUp() override {
    if (!kDebug) GTEST_SKIP();
    GTEST_FLAG_SET(death_test_style, "threadsafe");
  }
};

TEST_F(Invariants, ALockMayBeAwaitedOnlyInItsOrder) {
  Mutex worker(LockLevel::kWorker), other(LockLevel::kWorker), epochs(LockLevel::kEpochs), leaf;
  const Guard outer(worker);
  { const Guard inner(leaf); }
  EXPECT_DEATH(other.lock(), "holds_no_lock");
  EXPECT_DEATH(epochs.lock(), "holds_no_lock");
}

TEST_F(Invariants, ABufferIsReturnedOnce) {
  BufferPools pools(1 << 20, 1024);
  Message& message = *pools.make(pools.outgoing, 1024);
  pools.make(pools.outgoing, 1024);
  pools.release(message);
  EXPECT_DEATH(pools.release(message), "holders > 0");
  EXPECT_DEATH(pools.outgoing.give(message.buffer), "spare");
}

}  // namespace
}  // namespace sluice
