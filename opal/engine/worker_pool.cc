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
                       OpenTransport open_transport, std::function<void(Nanos)> watch)
    : runtime_(runtime),
      identity_(identity),
      settings_(settings),
      planned_(count_workers(settings, identity)),
      batch_bytes_(longest_batch(settings, planned_)),
      open_transport_(std::move(open_transport)),
      watch_(std::move(watch)),
      threads_(identity.threads) {}

WorkerPool::~WorkerPool() = default;

void WorkerPool::start() {
  const Guard guard(start_mutex_);
  if (running_ > 0) return;
  if (!transport_) transport_ = open_transport_();
  if (settings_.verbose && identity_.crowded) {
    runtime_.log("the job has more ranks than CPUs here, so waits yield");
  }
  const bool shares = identity_.host_ranks > 1 && settings_.shared_memory && has_ample_resources();
  std::vector<std::vector<std::byte>> addresses;
  for (size_t i = 0; i < planned_; ++i) {
    const Worker::Setup setup{i,
                              static_cast<uint64_t>(settings_.buffer_budget) / planned_,
                              batch_bytes_,
                              settings_.batch_age_us * kMicrosecond,
                              settings_.verbose != 0,
                              shares ? Pool::Readers::kLocalPeers : Pool::Readers::kOwner,
                              identity_.threads,
                              assist_stands_back(),
                              kMembarrierGap * identity_.host_ranks * planned_};
    workers_[i] = std::make_unique<Worker>(runtime_, *transport_, directory_, setup);
    contexts_[i] = &workers_[i]->context();
    addresses.push_back(contexts_[i]->interface->address());
  }
  address_list_ = Directory::pack_addresses(addresses);
  if (settings_.progress_thread) {
    assist_ = std::make_unique<Assist>(runtime_, settings_, std::span(workers_).first(planned_),
                                       heartbeat_, tallies_, watch_);
  } else {
    poll_mask_ = 0;  // nobody else will serve the peers
  }
  running_ = planned_;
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
    events += finished.size() + worker->unlock_and_register(lock);
    for (const auto& [request, outcome, since, sites] : finished) {
      if (sites && for_runtime) sites->note_request_wait(since);
      runtime_.complete(request, outcome);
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
