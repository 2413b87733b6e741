#include "opal/engine/window.h"

#include "opal/engine/lost_peers.h"

namespace sluice {
namespace {

std::vector<LocalRank> list_local_ranks(const WindowGroup& group, const HostMemory& mapped) {
  std::vector<LocalRank> local;
  local.reserve(group.host_ranks.size());
  for (const Rank rank : group.host_ranks) {
    LocalRank& added = local.emplace_back(LocalRank{rank});
    if (const auto place = mapped.place_of(rank)) {
      added = {rank, &mapped.control(*place), {mapped.base(*place), group.bytes[rank]}};
    }
  }
  return local;
}

std::unique_ptr<ChannelSet> make_channels(const Process& process, const WindowGroup& group,
                                          const HostMemory& mapped) {
  const ChannelConfig config{group.key, group.batch_bytes,
                             static_cast<uint32_t>(process.settings.max_outstanding_batches),
                             process.settings.first_sequence, group.mailboxes};
  const size_t own = mapped.own_place();
  Regions regions = group.flavor == Flavor::kDynamic
                        ? Regions()
                        : Regions({mapped.base(own), group.bytes[group.rank]});
  // Some ranks would come by UCP's atomics and others by batches, which do not exclude each other.
  if (group.native_atomics) regions.keep_failures();
  auto channels = std::make_unique<ChannelSet>(
      config, group.rank, mapped.control(own), std::move(regions), group.names,
      process.workers.contexts(group.needs_transport() ? group.workers : 0));
  if (!process.settings.report.empty()) channels->state().sites = std::make_shared<CallSites>();
  return channels;
}

}  // namespace

Window::Window(Process& process, WindowGroup group, HostMemory mapped, Label label)
    : process_(process),
      threads_(process.workers.threads()),
      group_(std::move(group)),
      mapped_(std::move(mapped)),
      label_(label),
      channels_(make_channels(process, group_, mapped_)),
      targets_(process.settings, group_, mapped_, *channels_, threads_),
      made_at_(process.runtime.now()),
      next_watch_(made_at_ + kWatchInterval) {
  state().news = &process.news;
  if (group_.flavor == Flavor::kAllocate) note_own_memory();
  if (group_.routes) state().local = list_local_ranks(group_, mapped_);
}

Window::~Window() {
  process_.windows.remove(*this);
  for (const auto& worker : workers()) {
    const Guard guard(worker->mutex());
    worker->remove_window(*channels_);
  }
  const bool released = channels_->close();
  if (cache_reader_) process_.read_cache.forget(*cache_reader_);
  if (!released) process_.workers.keep(std::move(channels_));
  process_.workers.transports().forget_unmapped();
}

std::span<const std::unique_ptr<Worker>> Window::workers() const {
  return process_.workers.all().first(group_.needs_transport() ? group_.workers : 0);
}

void Window::open(std::unique_ptr<EpochRules> epoch_rules) {
  rules_ = std::move(epoch_rules);
  state().rules = rules_.get();
  for (const auto& worker : workers()) {
    const Guard guard(worker->mutex());
    worker->add_window(*channels_);
  }
}

void Window::retry_stalled() {
  for (const auto& worker : workers()) {
    const Guard guard(worker->mutex());
    worker->retry_stalled();
  }
}

std::string Window::title() const { return window_title(label_.name); }

std::string Window::peer_name(Rank peer) const {
  const uint32_t in_job = job_rank(group_.names[peer]);
  return in_job == peer ? text("rank ", peer) : text("rank ", peer, " (", in_job, " in its job)");
}

void Window::poll_and_watch() {
  const unsigned events = process_.workers.poll();
  process_.runtime.poll();
  if (process_.identity.crowded && events == 0) process_.runtime.yield();
  watch(process_.runtime.now());
}

void Window::look_for_loss(Nanos now) {
  next_watch_.store(now + kWatchInterval, std::memory_order_relaxed);
  check_launcher_and_workers(*this);
  check_connected_peers(*this);
}

void Window::fail_lost() { fail_for_loss(*this); }

StallWatch& Window::request_watch(Nanos since) {
  if (std::exchange(request_since_, since) != since) request_watch_ = {};
  return request_watch_;
}

void Window::cache_reads(bool checks) {
  cache_reader_ = std::make_unique<cache::Reader>(state().own_memory, checks);
  targets_.cache_reads();
}

void Window::attach(std::span<std::byte> memory) {
  const Guard guard(control().atomicity);
  state().regions.attach(memory);
}

void Window::detach(const std::byte* start) {
  std::unique_lock lock(control().atomicity);
  const Regions::Registrations registrations = state().regions.detach(start);
  lock.unlock();
  for (const auto& registration : registrations) {
    if (registration) registration->cancel();
  }
}

void Window::fail_for(Refusals::Refusal refusal) const {
  if (refusal.place) refusal.owner = group_.rank_at(group_.host_of(refusal.owner), *refusal.place);
  if (refusal.fault == wire::Fault::kRange) {
    fail(Cause::kRange, "rank ", refusal.owner,
         " refused an earlier operation that reaches outside its attached memory");
  }
  fail(Cause::kSystem, "rank ", refusal.owner, " received a malformed batch");
}

Totals Window::totals() const {
  Totals totals;
  totals += timers_;
  channels_->add_tallies(totals);
  targets_.add_totals(totals);
  if (cache_reader_) totals += cache_reader_->tallies();
  totals[Counter::kGets] += cached_gets_.operations.read();
  totals[Counter::kGetBytes] += cached_gets_.bytes.read();
  totals[Counter::kBatchedOperations] -= unbatched_gets_.operations.read();
  totals[Counter::kBatchedBytes] -= unbatched_gets_.bytes.read();
  return totals;
}

WindowSummary Window::summary() const {
  WindowSummary summary;
  summary.id = text(std::hex, group_.key);
  summary.name = label_.name;
  summary.flavor = label_.flavor;
  summary.transport = group_.transport;
  summary.unshared = group_.unshared;
  summary.ranks = size();
  summary.bytes = group_.bytes[rank()];
  summary.lifetime = process_.runtime.now() - made_at_;
  summary.totals = totals();
  if (const auto& sites = state().sites) {
    summary.made_at = sites->made_at;
    summary.sites = sites->costs();
  }
  summary.traffic = targets_.traffic();
  return summary;
}

}  // namespace sluice
