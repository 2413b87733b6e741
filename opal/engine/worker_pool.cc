#include "opal/engine/worker_pool.h"

#include "opal/base/limits.h"
#include "opal/progress/assist.h"

namespace sluice {
namespace {

// All ranks of a host together call membarrier no more often than this.
constexpr Nanos kMembarrierGap = 50 * kMicrosecond;

uint32_t count_workers(const Settings& settings, const Identity& identity) {
  constexpr uint32_t kForThreads = 4;
  if (settings.workers != Settings::kAuto) return settings.workers;
  return identity.threads && has_ample_resources() ? kForThreads : 1;
}

uint32_t longest_batch(const Settings& settings, uint32_t workers) {
  // Short enough for the owner to apply one batch while the origin fills the next. With its
  // headers, it fits two of the 64 KiB packets that TCP hands to a NIC.
  constexpr int64_t kDefault = 120 << 10;
  return std::min<uint64_t>(
      settings.batch_bytes == Settings::kAuto ? kDefault : settings.batch_bytes,
      BufferPools::largest_batch(settings.buffer_budget / workers));
}

}  // namespace

WorkerPool::WorkerPool(Runtime& runtime, const Identity& identity, const Settings& settings,
                       TransportPlan plan, std::function<void(Nanos)> watch)
    : runtime_(runtime),
      identity_(identity),
      settings_(settings),
      planned_(count_workers(settings, identity)),
      batch_bytes_(longest_batch(settings, planned_)),
      plan_(std::move(plan)),
      watch_(std::move(watch)),
      threads_(identity.threads) {}

WorkerPool::~WorkerPool() = default;

void WorkerPool::start() {
  const Guard guard(start_mutex_);
  start_workers();
}

void WorkerPool::start_workers() {
  if (running_ > 0) return;
  // Appends then take their worker's lock, as they do among threads.
  if (!BiasedLock::supported()) threads_ = true;
  if (settings_.verbose && identity_.crowded) {
    runtime_.log("the job has more ranks than CPUs here, so waits yield");
  }
  for (size_t i = 0; i < planned_; ++i) {
    const Worker::Setup setup{i,
                              static_cast<uint64_t>(settings_.buffer_budget) / planned_,
                              batch_bytes_,
                              settings_.batch_age_us * kMicrosecond,
                              settings_.verbose != 0,
                              threads(),
                              assist_stands_back(),
                              kMembarrierGap * identity_.host_ranks * planned_};
    workers_[i] = std::make_unique<Worker>(runtime_, transports_, directory_, setup);
    contexts_[i] = &workers_[i]->context();
  }
  if (settings_.progress_thread) {
    assist_ = std::make_unique<Assist>(runtime_, settings_, std::span(workers_).first(planned_),
                                       heartbeat_, tallies_, watch_);
  } else {
    poll_mask_ = 0;  // nobody else will serve the peers
  }
  running_ = planned_;
}

WorkerPool::Interfaces WorkerPool::open_interfaces(Medium medium, Transport& transport) {
  Interfaces interfaces;
  std::vector<std::vector<std::byte>> addresses;
  for (const auto& worker : all()) {
    interfaces.push_back(worker->open_interface(transport));
    addresses.push_back(interfaces.back()->address());
  }
  address_lists_[medium] = Directory::pack_addresses(addresses);
  return interfaces;
}

// Other windows may be using the workers by now.
void WorkerPool::put_to_work(Medium medium, Interfaces interfaces) {
  for (size_t i = 0; i < interfaces.size(); ++i) {
    const Guard guard(workers_[i]->mutex());
    contexts_[i]->interfaces[medium] = std::move(interfaces[i]);
  }
  if (assist_) assist_->wake();
}

const char* WorkerPool::start_network() {
  const Guard guard(start_mutex_);
  if (transports_.network()) return network_.name;
  // The network comes first, as it knows best what to say of a process that is short of something.
  if (!network_.transport) network_ = plan_.open_network();
  start_workers();
  put_to_work(Medium::kNetwork, open_interfaces(Medium::kNetwork, *network_.transport));
  transports_.add_network(std::move(network_.transport));
  return network_.name;
}

void WorkerPool::start_shared_memory(Descriptor segment, uint64_t offset) {
  const Guard guard(start_mutex_);
  if (ShmTransport* running = transports_.shared_memory()) return running->map(segment);
  auto transport =
      std::make_unique<ShmTransport>(std::move(segment), offset, settings_.progress_thread != 0);
  put_to_work(Medium::kSharedMemory, open_interfaces(Medium::kSharedMemory, *transport));
  transports_.add_shared_memory(std::move(transport));
}

void WorkerPool::stop_assist() { assist_.reset(); }

void WorkerPool::admit_threads() {
  const Guard guard(start_mutex_);
  for (const auto& worker : all()) {
    const Guard worker_guard(worker->mutex());
    worker->distrust_callers();
  }
  threads_ = true;
}

unsigned WorkerPool::poll(bool for_runtime) {
  if (all().empty()) return 0;
  heartbeat_.beat();
  unsigned events = 0;
  for (const auto& worker : all()) {
    if (worker->mutex().busy()) continue;
    std::unique_lock lock(worker->mutex(), std::try_to_lock);
    if (!lock) continue;
    events +=
        worker->poll(issuers_.load(std::memory_order_relaxed) > 0 ? Worker::Poller::kIssuer
                                                                  : Worker::Poller::kApplication);
    WorkQueues& queues = worker->context().queues;
    if (queues.finished.empty() && queues.to_register.empty()) continue;
    const std::vector<Finished> finished = std::exchange(queues.finished, {});
    queues.requests.fetch_sub(finished.size(), std::memory_order_relaxed);
    events += finished.size() + worker->unlock_and_register(lock);
    for (const auto& [request, last_step, outcome, since, sites] : finished) {
      if (sites && for_runtime) sites->note_request_wait(since);
      runtime_.complete(request, last_step && outcome == Cause::kNone ? last_step() : outcome);
    }
  }
  return events;
}

void WorkerPool::send_open_batches() {
  for (const auto& worker : all()) {
    const Guard guard(worker->mutex());
    worker->reclaim();
  }
}

void WorkerPool::keep(std::unique_ptr<ChannelSet> channels) {
  const Guard guard(kept_mutex_);
  kept_.push_back(std::move(channels));
}

void WorkerPool::add_totals(Totals& totals) const {
  totals += tallies_;
  for (const auto& worker : all()) {
    totals += worker->context().tallies;
    totals[Counter::kPeakBufferBytes] += worker->context().pools.peak();
  }
}

}  // namespace sluice
