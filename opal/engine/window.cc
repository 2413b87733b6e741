#include "opal/engine/window.h"

#include "opal/engine/load_store.h"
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

Locality locality_of(LinkKind link) {
  if (link == LinkKind::kSameHost) return Locality::kSameHost;
  return link == LinkKind::kRdma ? Locality::kRdmaNetwork : Locality::kMessageNetwork;
}

Traffic traffic_to(const Target& target) {
  Traffic traffic;
  for (size_t kind = 0; kind < Target::kCounted; ++kind) {
    traffic.operations += target.operations[kind].read();
    traffic.bytes += target.moved[kind].read();
  }
  return traffic;
}

}  // namespace

Window::Window(Process& owner, WindowGroup members, HostMemory memory, Label window_label)
    : process(owner),
      threads(owner.workers.threads()),
      group(std::move(members)),
      mapped(std::move(memory)),
      label(window_label),
      owned_channels_(make_channels(process, group, mapped)),
      channels(*owned_channels_),
      routed_slots_(group.hosts.size()),
      routed_traffic_(group.routes && !process.settings.report.empty() ? size() : 0),
      made_at_(process.runtime.now()),
      next_watch_(made_at_ + kWatchInterval) {
  if (group.routes) state().local = list_local_ranks(group, mapped);
}

Window::~Window() {
  process.windows.remove(*this);
  for (const auto& worker : workers()) {
    const Guard guard(worker->mutex());
    worker->remove_window(channels);
  }
  if (!channels.close()) process.workers.keep(std::move(owned_channels_));
  process.workers.transports().forget_unmapped();
}

std::span<const std::unique_ptr<Worker>> Window::workers() const {
  return process.workers.all().first(group.needs_transport() ? group.workers : 0);
}

void Window::open(std::unique_ptr<EpochRules> epoch_rules) {
  rules_ = std::move(epoch_rules);
  state().rules = rules_.get();
  for (const auto& worker : workers()) {
    const Guard guard(worker->mutex());
    worker->add_window(channels);
  }
}

void Window::retry_stalled() {
  for (const auto& worker : workers()) {
    const Guard guard(worker->mutex());
    worker->retry_stalled();
  }
}

std::string Window::title() const { return "window " + quote(label.name); }

std::string Window::peer_name(Rank peer) const {
  const uint32_t in_job = job_rank(group.names[peer]);
  return in_job == peer ? text("rank ", peer) : text("rank ", peer, " (", in_job, " in its job)");
}

void Window::poll_and_watch() {
  const unsigned events = process.workers.poll();
  process.runtime.poll();
  if (process.identity.crowded && events == 0) process.runtime.yield();
  watch(process.runtime.now());
}

void Window::look_for_loss(Nanos now) {
  next_watch_.store(now + kWatchInterval, std::memory_order_relaxed);
  check_launcher_and_workers(*this);
  check_connected_peers(*this);
}

void Window::fail_lost() { fail_for_loss(*this); }

Target& Window::make_target(Rank rank) {
  return targets_.find_or_make(rank, [&] {
    auto target = std::make_unique<Target>();
    target->rank = rank;
    target->unit = group.units[rank];
    target->bytes = bytes_of(rank);
    target->threads = threads;
    target->route = {Locality::kMapped, dynamic(), group.native_atomics,
                     process.settings.rdma_threshold};
    if (const auto place = mapped.place_of(rank)) {
      target->base = mapped.base(*place);
      target->control = &mapped.control(*place);
      target->place = *place;
    }
    if (group.native_atomics || !target->direct()) connect(*target);
    target->for_copies = fast_path_to(*target, {Action::kPut});
    target->for_atomics = fast_path_to(*target, {Action::kAccumulate, Element::kUint64});
    return target;
  });
}

Target& Window::make_routed_target(uint32_t host) {
  RoutedTarget& made = routed_targets_.find_or_make(host, [&] {
    auto target = std::make_unique<RoutedTarget>();
    target->routed = true;
    target->rank = group.hosts[host].partner;
    target->threads = threads;
    target->route = {Locality::kMessageNetwork, dynamic(), false, process.settings.rdma_threshold};
    connect(*target);
    target->least_straight_atomic = std::min<uint64_t>(kLeastStraight, group.batch_bytes / 2);
    target->least_straight_copy =
        std::clamp<uint64_t>(least_one_sided(target->route), 1, target->least_straight_atomic);
    target->route.rdma_threshold = Settings::kNever;
    target->for_copies = {target->least_straight_copy - 1, target->channel};
    target->for_atomics = fast_path_to(*target, {Action::kAccumulate, Element::kUint64});
    target->most_fast_atomic = target->for_atomics.most_bytes =
        std::min(target->for_atomics.most_bytes, target->least_straight_atomic - 1);
    target->traffic = routed_traffic_.empty() ? nullptr : routed_traffic_.data();
    return target;
  });
  routed_slots_[host].store(&made, std::memory_order_release);
  return made;
}

void Window::connect(Target& target) {
  const auto kind = target.routed ? wire::ChannelKind::kRouted : wire::ChannelKind::kStraight;
  Channel& channel = *(target.channel = &channels.channel(target.rank, kind));
  const Guard guard(channel.mutex());
  const Endpoint& endpoint = channel.endpoint();
  if (!target.direct()) target.route.locality = locality_of(endpoint.link());
  target.least_zero_copy = endpoint.least_zero_copy();
  const bool chosen =
      process.settings.batch_bytes != Settings::kAuto && endpoint.link() != LinkKind::kSameHost;
  channel.configure(
      chosen ? group.batch_bytes : endpoint.longest_whole_message(),
      !target.routed && choose_path(target.route, {Action::kPut}, 1, Extent::kLone) == Path::kRdma);
}

// The general path checks an access to the rank's own dynamic window, and flushes after accumulates
// where the settings ask for that.
FastPath Window::fast_path_to(const Target& target, OpKind kind) const {
  const Settings& settings = process.settings;
  const Path path = choose_path(target.route, kind, 1, Extent::kContiguous);
  if (path == Path::kLoadStore && !dynamic()) return {kind.atomic() ? kLongestHold : UINT64_MAX};
  if (path != Path::kBatch) return {};
  if (!kind.atomic()) return {least_one_sided(target.route) - 1, target.channel};
  const bool flushes =
      !settings.enable_nonblocking_accumulate || settings.outstanding_ops_flush_threshold > 0;
  return {flushes ? 0 : UINT64_MAX, target.channel};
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
  if (refusal.place) refusal.owner = group.rank_at(group.host_of(refusal.owner), *refusal.place);
  if (refusal.fault == wire::Fault::kRange) {
    fail(Cause::kRange, "rank ", refusal.owner,
         " refused an earlier operation that reaches outside its attached memory");
  }
  fail(Cause::kSystem, "rank ", refusal.owner, " received a malformed batch");
}

Totals Window::totals() const {
  Totals totals;
  totals += waits;
  channels.add_tallies(totals);
  std::vector<Target*> targets = targets_.entries();
  for (RoutedTarget* host : routed_targets_.entries()) {
    targets.push_back(host);
    const Traffic all = traffic_to(*host);
    totals[Counter::kRoutedOperations] += all.operations - host->moved_straight.operations.read();
    totals[Counter::kRoutedBytes] += all.bytes - host->moved_straight.bytes.read();
  }
  for (const Target* target : targets) {
    Traffic rdma;
    if (target->channel) {
      rdma = {target->channel->one_sided_operations(), target->channel->one_sided_bytes()};
    }
    const Traffic all = traffic_to(*target);
    for (size_t kind = 0; kind < Target::kCounted; ++kind) {
      totals.all[static_cast<size_t>(Counter::kPuts) + kind] += target->operations[kind].read();
      totals.all[static_cast<size_t>(Counter::kPutBytes) + kind] += target->moved[kind].read();
    }
    const bool direct = target->direct();
    totals[Counter::kRdmaOperations] += rdma.operations;
    totals[Counter::kRdmaBytes] += rdma.bytes;
    totals[direct ? Counter::kDirectOperations : Counter::kBatchedOperations] +=
        all.operations - rdma.operations;
    totals[direct ? Counter::kDirectBytes : Counter::kBatchedBytes] += all.bytes - rdma.bytes;
  }
  return totals;
}

WindowSummary Window::summary() const {
  WindowSummary summary;
  summary.id = text(std::hex, group.key);
  summary.name = label.name;
  summary.flavor = label.flavor;
  summary.unshared = group.unshared;
  summary.ranks = size();
  summary.bytes = group.bytes[rank()];
  summary.lifetime = process.runtime.now() - made_at_;
  summary.totals = totals();
  if (const auto& sites = state().sites) {
    summary.made_at = sites->made_at;
    summary.sites = sites->costs();
  }
  const auto add = [&](Rank rank, Traffic more) {
    if (more.operations == 0) return;
    Traffic& traffic = summary.traffic[job_rank(group.names[rank])];
    traffic = {traffic.operations + more.operations, traffic.bytes + more.bytes};
  };
  for (const Target* target : targets_.entries()) add(target->rank, traffic_to(*target));
  for (Rank rank = 0; rank < routed_traffic_.size(); ++rank) {
    add(rank, {routed_traffic_[rank].operations.read(), routed_traffic_[rank].bytes.read()});
  }
  return summary;
}

}  // namespace sluice
