#include "opal/engine/process.h"

#include <filesystem>

#include "opal/engine/lost_peers.h"

namespace sluice {

Process::Process(Runtime& loader, Identity who, Settings chosen, TransportPlan transports)
    : runtime(loader),
      identity(std::move(who)),
      settings(std::move(chosen)),
      workers(runtime, identity, settings, std::move(transports),
              [this](Nanos now) { windows.watch_for_losses(now); }),
      started_at_(runtime.now()) {}

Process::~Process() {
  workers.stop_assist();
  if (settings.read_cache == Settings::kCacheCheck && settings.report.empty() &&
      job_rank(identity.name) == 0) {
    const Totals all = totals();
    runtime.log(text("the read cache would have served ", all[Counter::kCacheHits],
                     " of this rank's ", all[Counter::kGets], " gets, ",
                     all[Counter::kCacheStaleReads], " of them with an old value"));
  }
  reporter_.reset();
}

void Process::warn_once(const std::string& warning) {
  const Guard guard(notes_mutex_);
  if (warnings_.insert(warning).second) runtime.log("warning: " + warning);
}

void Process::note_network(NetworkSummary network) {
  const Guard guard(notes_mutex_);
  network_ = std::move(network);
}

NetworkSummary Process::network() const {
  const Guard guard(notes_mutex_);
  return network_;
}

void Process::start_reporting() {
  if (settings.report.empty()) return;
  const std::lock_guard guard(reporter_mutex_);
  if (reporter_) return;
  try {
    const Provenance provenance;
    reporter_ = std::make_unique<Reporter>(
        runtime, std::filesystem::path(provenance.folder) / settings.report,
        text("sluice-", job.load(), '-', job_rank(identity.name)),
        [this, provenance](const Ending& ending) {
          return windows.report().json({identity, settings, provenance, ending, job, run,
                                        runtime.now() - started_at_, totals(), network()});
        });
  } catch (const std::exception& error) {
    runtime.log(text("warning: there will be no report: ", error.what()));
  }
}

void Process::note_trouble(const std::string& message, bool stall) {
  const std::lock_guard guard(reporter_mutex_);
  if (reporter_) reporter_->note_trouble(message, stall);
}

void Process::declare(const Stall& stall) {
  runtime.log(stall.report);
  note_trouble(stall.report, true);
  if (stall.deadlock && settings.stall_abort) runtime.abort_job();
}

void Process::note_spinning(Nanos now) {
  if (now < next_note_.load(std::memory_order_relaxed)) return;
  next_note_.store(now + kWatchInterval / 2, std::memory_order_relaxed);
  if (!wait_ended_.exchange(false, std::memory_order_relaxed)) windows.note_waiting(now);
}

unsigned Process::poll_and_look() {
  constexpr uint64_t kPollsPerLook = 256;
  constexpr uint64_t kPollsUntilIdle = 4096;
  constexpr uint64_t kIdleMask = 31;
  if (!settings.report.empty()) note_runtime_poll(runtime.now());
  const unsigned events = workers.poll(true);
  const uint64_t polls = runtime_polls_.read();
  if (events > 0) last_event_.store(polls, std::memory_order_relaxed);
  // A crowded rank gives its core away between two polls, so those are far apart already.
  const bool idle =
      polls - last_event_.load(std::memory_order_relaxed) > kPollsUntilIdle && !identity.crowded;
  runtime_poll_mask_.store(idle ? kIdleMask : 0, std::memory_order_relaxed);
  if (idle && !workers.all().empty())
    workers.heartbeat().begin_wait(runtime.now());  // for the skipped ones
  if (polls % kPollsPerLook != 0) return events;
  const Nanos now = runtime.now();
  if (now - last_look_.exchange(now, std::memory_order_relaxed) < kWatchInterval)
    note_spinning(now);
  if (workers.all().empty() || now < next_audit_.load(std::memory_order_relaxed)) return events;
  next_audit_.store(now + kWatchInterval, std::memory_order_relaxed);
  workers.transports().forget_unmapped();
  windows.watch_for_losses(now);
  for (const Stall& stall : windows.find_stalled_requests(now)) declare(stall);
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
