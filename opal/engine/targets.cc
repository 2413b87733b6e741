#include "opal/engine/targets.h"

namespace sluice {
namespace {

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

void add_operations(const Target& target, Totals& totals) {
  for (size_t kind = 0; kind < Target::kCounted; ++kind) {
    totals.all[static_cast<size_t>(Counter::kPuts) + kind] += target.operations[kind].read();
    totals.all[static_cast<size_t>(Counter::kPutBytes) + kind] += target.moved[kind].read();
  }
  Traffic rdma;
  if (target.channel) rdma = {target.channel->rdma().operations(), target.channel->rdma().bytes()};
  const Traffic all = traffic_to(target);
  const bool direct = target.direct();
  totals[Counter::kRdmaOperations] += rdma.operations;
  totals[Counter::kRdmaBytes] += rdma.bytes;
  totals[direct ? Counter::kDirectOperations : Counter::kBatchedOperations] +=
      all.operations - rdma.operations;
  totals[direct ? Counter::kDirectBytes : Counter::kBatchedBytes] += all.bytes - rdma.bytes;
}

}  // namespace

Targets::Targets(const Settings& settings, const WindowGroup& group, const HostMemory& mapped,
                 ChannelSet& channels, bool threads)
    : settings_(settings),
      group_(group),
      mapped_(mapped),
      channels_(channels),
      threads_(threads),
      by_host_(group.hosts.size()),
      routed_traffic_(group.routes && !settings.report.empty() ? group.size() : 0) {}

Target& Targets::make(Rank rank) {
  return straight_.find_or_make(rank, [&] {
    auto target = std::make_unique<Target>();
    target->unit = group_.units[rank];
    target->bytes = bytes_of(rank);
    if (const auto place = mapped_.place_of(rank)) {
      target->base = mapped_.base(*place);
      target->control = &mapped_.control(*place);
      target->place = *place;
    }
    prepare(*target, rank);
    return target;
  });
}

Target& Targets::make_routed(uint32_t host) {
  RoutedTarget& made = routed_.find_or_make(host, [&] {
    auto target = std::make_unique<RoutedTarget>();
    target->routed = true;
    target->traffic = routed_traffic_.empty() ? nullptr : routed_traffic_.data();
    prepare(*target, group_.hosts[host].partner);
    return target;
  });
  by_host_[host].store(&made, std::memory_order_release);
  return made;
}

Target* Targets::for_lone_operation(Rank rank) {
  constexpr uint32_t kMost = 64;
  if (Target* known = find(rank)) return known;
  if (made_for_lone_ == kMost) return nullptr;
  ++made_for_lone_;
  return &make(rank);
}

void Targets::prepare(Target& target, Rank rank) {
  constexpr uint64_t kLeastStraight = 8 << 10;
  target.rank = rank;
  target.threads = threads_;
  target.route = {.dynamic = group_.flavor == Flavor::kDynamic,
                  .native_atomics = group_.native_atomics,
                  .rdma_threshold = settings_.rdma_threshold,
                  .least_straight = target.routed
                                        ? std::min<uint64_t>(kLeastStraight, group_.batch_bytes / 2)
                                        : 0,
                  .threads = threads_};
  if (group_.native_atomics || !target.direct()) connect(target);
  target.route.cached = cached_ && target.route.locality >= Locality::kRdmaNetwork;
  // A stream needs a worker, to send its batch by age.
  if (target.direct() && rank != group_.rank && channels_.signals() && !threads_ &&
      !group_.native_atomics && settings_.enable_nonblocking_accumulate &&
      settings_.outstanding_ops_flush_threshold == 0)
    target.stream.next_look = 0;
  // One thread could be in the fast path while another asks for a line.
  target.writes_watched = threads_ && target.route.cached;
  for (const Action action :
       {Action::kPut, Action::kGet, Action::kAccumulate, Action::kFetchAccumulate}) {
    const Element element = is_atomic(action) ? Element::kUint64 : Element::kUint8;
    target.most_bytes[Target::counter_of(action)] = most_fast_bytes(target, {action, element});
  }
  set_fast_paths(target);
}

void Targets::set_fast_paths(Target& target) {
  for (size_t index = 0; index < Target::kCounted; ++index) {
    const auto action = static_cast<Action>(index);
    FastPath& path = target.fast_paths[index];
    path = {target.most_bytes[index], target.direct() ? nullptr : target.channel};
    if (target.route.streaming) {
      path = {action == Action::kAccumulate ? kLongestStreamed : 0, target.stream.channel};
    } else if ((target.writes_watched && action != Action::kGet) ||
               (target.atomics_held && is_atomic(action))) {
      path.most_bytes = 0;
    }
  }
}

void Targets::connect(Target& target) {
  const auto kind = target.routed ? wire::ChannelKind::kRouted : wire::ChannelKind::kStraight;
  Channel& channel = *(target.channel = &channels_.channel(target.rank, kind));
  const Guard guard(channel.mutex());
  const Endpoint& endpoint = channel.sender().endpoint();
  if (!target.direct()) target.route.locality = locality_of(endpoint.link());
  if (settings_.batch_bytes == Settings::kAuto || endpoint.link() == LinkKind::kSameHost)
    channel.outbox().limit_batches(endpoint.longest_whole_message());
}

// The fast path neither checks an access to the rank's own dynamic window, nor flushes after an
// accumulate. So there is none where those are needed.
uint64_t Targets::most_fast_bytes(const Target& target, OpKind kind) const {
  if (target.direct()) {
    const uint64_t most =
        target.route.dynamic ? 0 : most_bytes_on(Path::kLoadStore, target.route, kind);
    return kind.atomic() ? std::min(most, Control::kLongestHold) : most;
  }
  const bool flushes =
      !settings_.enable_nonblocking_accumulate || settings_.outstanding_ops_flush_threshold > 0;
  if (kind.atomic() && flushes) return 0;
  return most_bytes_on(target.routed ? Path::kRoutedBatch : Path::kBatch, target.route, kind);
}

void Targets::add_totals(Totals& totals) const {
  for (const Target* target : straight_.entries()) add_operations(*target, totals);
  for (const RoutedTarget* target : routed_.entries()) {
    add_operations(*target, totals);
    const Traffic all = traffic_to(*target);
    totals[Counter::kRoutedOperations] += all.operations - target->moved_straight.operations.read();
    totals[Counter::kRoutedBytes] += all.bytes - target->moved_straight.bytes.read();
  }
}

std::map<uint32_t, Traffic> Targets::traffic() const {
  std::map<uint32_t, Traffic> by_rank;
  const auto add = [&](Rank rank, Traffic more) {
    if (more.operations == 0) return;
    Traffic& traffic = by_rank[job_rank(group_.names[rank])];
    traffic = {traffic.operations + more.operations, traffic.bytes + more.bytes};
  };
  for (const Target* target : straight_.entries()) add(target->rank, traffic_to(*target));
  for (Rank rank = 0; rank < routed_traffic_.size(); ++rank) {
    add(rank, {routed_traffic_[rank].operations.read(), routed_traffic_[rank].bytes.read()});
  }
  return by_rank;
}

}  // namespace sluice
