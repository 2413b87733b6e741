// The engine beside the launcher's own thread.
#include "test/unit/cells.h"

namespace threaded {
namespace {

// PMIx answers a call on the thread that also brings the news of deaths, and so only after those.
TEST(Launcher, MayReportADeathWhileTheEngineAsksItForCpus) {
  constexpr ProcessName kStranger = 77;
  run_job({}, [](Seat& seat) {
    Process& process = seat.member.process;
    seat.member.asked_for_cpus = [&] {
      std::thread([&] { process.deaths.note(kStranger); }).join();
    };
    const Cells cells(seat, 1);
    EXPECT_EQ(process.deaths.names(), std::vector{kStranger});
  });
}

}  // namespace
}  // namespace threaded
