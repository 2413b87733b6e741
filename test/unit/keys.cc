// RDMA where keys are long, or registering fails for a while.
#include "test/unit/cells.h"

namespace threaded {
namespace {

// How many of 40 long puts, each with its flush, go by RDMA.
uint64_t puts_by_rdma() {
  constexpr size_t kWidth = 4096;
  uint64_t by_rdma = 0;
  run_job({.threads = false, .link = LinkKind::kRdma}, [&](Seat& seat) {
    Cells cells(seat, kWidth);
    if (seat.rank() != 0) return;
    cells->passive().lock_all(false);
    for (int64_t round = 1; round <= 40; ++round) {
      const std::vector<int64_t> values(kWidth, round);
      cells.put(1, 0, values);
      cells->passive().flush(1);
      EXPECT_EQ(cells.fetch_and_add(1, kWidth - 1, 0), round);
    }
    cells->passive().unlock_all();
    by_rdma = seat.count(Counter::kRdmaOperations);
  });
  return by_rdma;
}

TEST(Keys, ThoseOfManyAdaptersServe) {
  const size_t usual = memory_transport::key_bytes.exchange(900);
  EXPECT_EQ(puts_by_rdma(), 40);
  memory_transport::key_bytes = usual;
}

TEST(Keys, AFailedRegistrationIsTriedAgain) {
  memory_transport::registrations_to_refuse = 1;
  const uint64_t by_rdma = puts_by_rdma();
  EXPECT_GT(by_rdma, 30);
  EXPECT_LT(by_rdma, 40);
}

}  // namespace
}  // namespace threaded
