#include "opal/engine/process.h"

#include <algorithm>
#include <mutex>

#include "opal/base/limits.h"
#include "opal/engine/batch_sizes.h"
#include "opal/engine/lost_peers.h"
#include "opal/engine/stall.h"
#include "opal/progress/assist.h"

namespace sluice {
namespace {

uint32_t count_workers(const Settings& settings, const Identity& identity) {
  constexpr uint32_t kForThreads = 4;
  if (settings.workers != Settings::kAuto) return settings.workers;
  return identity.threads && has_ample_resources() ? kForThreads : 1;
}

// SplitMix64's finalizer.
uint64_t scramble(uint64_t value) {
  value = (value ^ (value >> 30)) * 0xbf58476d1ce4e5b9;
  value = (value ^ (value >> 27)) * 0x94d049bb133111eb;
  return value ^ (value >> 31);
}

}  // namespace

Process::Process(Host& runtime, Identity who, Settings chosen, OpenTransport open_transport)
    : host(runtime),
      identity(std::move(who)),
      settings(std::move(chosen)),
      worker_count(count_workers(settings, identity)),
      batch_bytes(longest_batch(settings, worker_count)),
      threads_(identity.threads),
      open_transport_(std::move(open_transport)),
      started_at_(host.now()) {}

Process::~Process() {
  assist_.reset();
  write_report();
}

void Process::start_transport() {
  const Guard guard(start_mutex_);
  if (running_ > 0) return;
  if (!transport_) transport_ = open_transport_();
  if (settings.verbose && identity.crowded)
    host.log("the job has more ranks than CPUs here, so waits yield");
  const auto readers = identity.node_ranks > 1 && settings.shared_memory && has_ample_resources()
                           ? Pool::Readers::kLocalPeers
                           : Pool::Readers::kOwner;
  std::vector<std::vector<std::byte>> addresses;
  for (size_t i = 0; i < worker_count; ++i) {
    const Worker::Setup setup{i,
                              static_cast<uint64_t>(settings.buffer_budget) / worker_count,
                              batch_bytes,
                              settings.batch_age_us * kMicrosecond,
                              settings.verbose != 0,
                              readers};
    workers_[i] = std::make_unique<Worker>(host, *transport_, directory, setup);
    addresses.push_back(workers_[i]->context.interface->address());
  }
  address_list_ = Directory::pack_addresses(addresses);
  if (settings.progress_thread) {
    assist_ =
        std::make_unique<Assist>(host, settings, std::span(workers_).first(worker_count),
                                 heartbeat_, tallies_, [this](Nanos now) { watch_windows(now); });
  } else {
    poll_mask_ = 0;  // nobody else will serve the peers
  }
  running_ = worker_count;
}

void Process::admit_threads() {
  const Guard guard(start_mutex_);
  for (const auto& worker : workers()) {
    const Guard worker_guard(worker->mutex);
    worker->distrust_callers();
  }
  threads_ = true;
}

unsigned Process::poll() {
  if (workers().empty()) return 0;
  heartbeat_.beat();
  unsigned events = 0;
  for (const auto& worker : workers()) {
    std::unique_lock lock(worker->mutex, std::try_to_lock);
    if (!lock) continue;
    events += worker->poll();
    if (!worker->any_finished()) continue;
    const std::vector<Finished> finished = worker->take_finished();
    lock.unlock();
    for (const auto& [request, outcome] : finished) host.complete(request, outcome);
    events += finished.size();
  }
  return events;
}

unsigned Process::poll_for_host() {
  constexpr uint64_t kPollsPerLook = 256;
  if (workers().empty()) return 0;
  const unsigned events = poll();
  if (heartbeat_.beats() % kPollsPerLook == 0) audit();
  return events;
}

void Process::send_open_batches() {
  for (const auto& worker : workers()) {
    const Guard guard(worker->mutex);
    worker->reclaim();
  }
}

void Process::poll_and_yield() {
  const unsigned events = poll();
  host.poll();
  if (identity.crowded && events == 0) host.yield();
}

// For any thread.
void Process::watch_windows(Nanos now) {
  if (now < next_watch_.load(std::memory_order_relaxed)) return;
  next_watch_.store(now + kWatchInterval, std::memory_order_relaxed);
  const Guard guard(mutex_);
  for (Window* window : windows_) watch_for_others(*window, now);
}

void Process::audit() {
  const Nanos now = host.now();
  if (now < next_audit_.load(std::memory_order_relaxed)) return;
  next_audit_.store(now + kWatchInterval, std::memory_order_relaxed);
  transport_->forget_unmapped();
  watch_windows(now);
  bool stalled = false;
  {
    const Guard guard(mutex_);
    for (Window* window : windows_) stalled |= report_stalled_requests(*window, now);
  }
  if (stalled && settings.stall_abort) host.abort_job();
}

void Process::note_death(ProcessName name) {
  const Guard guard(deaths_mutex_);
  dead_.push_back(name);
}

std::vector<ProcessName> Process::dead() const {
  const Guard guard(deaths_mutex_);
  return dead_;
}

// Consecutive for one process, which spreads its windows evenly over the workers.
uint64_t Process::draw_window_key() { return scramble(identity.name + 1) + ++windows_drawn_; }

void Process::add(Window& window) {
  const Guard guard(mutex_);
  windows_.insert(&window);
}

void Process::after_close(std::unique_ptr<ChannelSet> unreleased) {
  if (!workers().empty()) transport_->forget_unmapped();
  const Guard guard(mutex_);
  if (unreleased) unreleased_.push_back(std::move(unreleased));
}

void Process::remove(Window& window) {
  const Guard guard(mutex_);
  if (windows_.erase(&window) == 0) return;
  ended_ += window.totals();
  if (!settings.report.empty()) report_.add(window.summary());
}

Totals Process::totals() const {
  const Guard guard(mutex_);
  Totals totals = ended_;
  totals += tallies_;
  for (const Window* window : windows_) totals += window->totals();
  for (const auto& worker : workers()) {
    totals[Counter::kPeakBufferBytes] += worker->context.pools.peak();
  }
  return totals;
}

void Process::write_report() {
  if (report_.empty()) return;
  try {
    save_report(settings.report, identity.name,
                report_.json(identity, settings, host.now() - started_at_, totals()));
  } catch (const std::exception& error) {
    host.log(text("warning: ", error.what()));
  }
}

}  // namespace sluice
