#include "opal/engine/process.h"

#include "opal/engine/lost_peers.h"

namespace sluice {

Process::Process(Host& runtime, Identity who, Settings chosen,
                 WorkerPool::OpenTransport open_transport)
    : host(runtime),
      identity(std::move(who)),
      settings(std::move(chosen)),
      workers(host, identity, settings, std::move(open_transport),
              [this](Nanos now) { windows.watch_for_losses(now); }),
      started_at_(host.now()) {}

Process::~Process() {
  workers.stop_assist();
  if (windows.report().empty()) return;
  try {
    Identity reported = identity;
    reported.name = uint64_t{job} << 32 | job_rank(identity.name);
    save_report(settings.report, reported.name,
                windows.report().json(reported, settings, host.now() - started_at_, totals()));
  } catch (const std::exception& error) {
    host.log(text("warning: ", error.what()));
  }
}

unsigned Process::poll_for_host() {
  constexpr uint64_t kPollsPerLook = 256;
  if (workers.all().empty()) return 0;
  const unsigned events = workers.poll();
  if (workers.heartbeat().beats() % kPollsPerLook != 0) return events;
  const Nanos now = host.now();
  if (now < next_audit_.load(std::memory_order_relaxed)) return events;
  next_audit_.store(now + kWatchInterval, std::memory_order_relaxed);
  workers.transport().forget_unmapped();
  windows.watch_for_losses(now);
  if (windows.report_stalled_requests(now) && settings.stall_abort) host.abort_job();
  return events;
}

// SplitMix64's finalizer keeps processes apart. The keys of one process are consecutive, which
// spreads its windows evenly over the workers.
uint64_t Process::draw_window_key() {
  uint64_t value = identity.name + 1;
  value = (value ^ (value >> 30)) * 0xbf58476d1ce4e5b9;
  value = (value ^ (value >> 27)) * 0x94d049bb133111eb;
  return (value ^ (value >> 31)) + ++windows_drawn_;
}

Totals Process::totals() const {
  Totals totals = windows.totals();
  workers.add_totals(totals);
  return totals;
}

}  // namespace sluice
