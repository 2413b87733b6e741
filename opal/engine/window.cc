#include "opal/engine/window.h"

#include "opal/engine/batch_sizes.h"
#include "opal/engine/lost_peers.h"

namespace sluice {
namespace {

std::unique_ptr<ChannelSet> make_channels(const Process& process, const WindowGroup& group,
                                          const NodeMemory& node) {
  const ChannelConfig config{group.key, group.batch_bytes,
                    static_cast<uint32_t>(process.settings.max_outstanding_batches),
                    process.settings.first_sequence};
  const size_t own = node.own_place();
  Regions regions = group.flavor == Flavor::kDynamic
                        ? Regions()
                        : Regions({node.base(own), group.bytes[group.rank]});
  return std::make_unique<ChannelSet>(
      config, group.rank, node.control(own), std::move(regions), group.names,
      process.workers().first(group.needs_transport() ? group.workers : 0));
}

Shortcut shortcut_along(Route route, const Target& target) {
  return {route == Route::kBatched ? &target.channel->outbox : nullptr, route == Route::kDirect};
}

uint64_t default_rdma_threshold(LinkKind link) {
  constexpr uint64_t kKi = 1024;
  if (link == LinkKind::kRdma) return 16 * kKi;
  return link == LinkKind::kSameNode ? 32 * kKi : Settings::kNever;
}

Traffic traffic_to(const Target& target) {
  Traffic traffic;
  for (size_t kind = 0; kind < Target::kKinds; ++kind) {
    traffic.operations += target.operations[kind].read();
    traffic.bytes += target.moved[kind].read();
  }
  return traffic;
}

}  // namespace

Window::Window(Process& owner, WindowGroup members, NodeMemory node, Label window_label)
    : process(owner),
      threads(owner.threads()),
      group(std::move(members)),
      node(std::move(node)),
      label(window_label),
      owned_channels_(make_channels(process, group, node)),
      channels(*owned_channels_),
      targets_(size()),
      made_at_(process.host.now()),
      next_watch_(made_at_ + kWatchInterval) {
  channels.lone_copies_by_rdma = !dynamic() && process.settings.rdma_threshold != Settings::kNever;
  channels.open();
}

Window::~Window() {
  process.remove(*this);
  const bool released = channels.close();
  process.after_close(released ? nullptr : std::move(owned_channels_));
}

std::string Window::title() const { return "window " + quote(label.name); }

std::string Window::peer_name(Rank peer) const {
  const uint32_t in_job = job_rank(group.names[peer]);
  return in_job == peer ? text("rank ", peer) : text("rank ", peer, " (", in_job, " in its job)");
}

void Window::poll_and_watch() {
  process.poll_and_yield();
  watch(process.host.now());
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
    target->bytes = dynamic() ? INT64_MAX : group.bytes[rank];
    const Settings& settings = process.settings;
    if (const auto place = node.place_of(rank)) {
      target->base = node.base(*place);
      target->control = &node.control(*place);
      target->arrivals = &node.arrivals(*place);
      target->handshake = node.handshake(*place, node.own_place());
      target->copy_route = target->atomic_route = dynamic() ? Route::kSpecial : Route::kDirect;
    } else if (!settings.enable_nonblocking_accumulate ||
               settings.outstanding_ops_flush_threshold > 0) {
      target->atomic_route = Route::kSpecial;
    }
    if (group.native_atomics) target->atomic_route = Route::kSpecial;
    if (group.native_atomics || !target->direct()) connect(*target);
    if (!threads) {
      target->copy_shortcut = shortcut_along(target->copy_route, *target);
      target->atomic_shortcut = shortcut_along(target->atomic_route, *target);
      if (target->rdma_threshold <= kLongestShort) target->copy_shortcut.outbox = nullptr;
    }
    target->plain_local_peer = !threads && !target->channel && rank != group.rank;
    return target;
  });
}

void Window::connect(Target& target) {
  target.channel = &channels.channel(target.rank);
  const Guard guard(target.channel->mutex);
  const Endpoint& endpoint = target.channel->sender.endpoint();
  target.link = endpoint.link();
  target.least_zero_copy = target.channel->sender.least_zero_copy();
  target.channel->outbox.limit_batches(batch_limits(process.settings, endpoint));
  const int64_t chosen = process.settings.rdma_threshold;
  target.rdma_threshold = chosen == Settings::kAuto ? default_rdma_threshold(target.link) : chosen;
}

void Window::attach(std::span<std::byte> memory) {
  const Guard guard(control().atomicity);
  channels.state.regions.attach(memory);
}

void Window::detach(const std::byte* start) {
  const Guard guard(control().atomicity);
  channels.state.regions.detach(start);
}

void Window::fail_for(Refusals::Refusal refusal) {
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
  for (const Target* target : targets()) {
    Traffic rdma;
    if (target->channel) {
      rdma = {target->channel->transfers.operations.read(),
              target->channel->transfers.bytes.read()};
    }
    const Traffic all = traffic_to(*target);
    for (size_t kind = 0; kind < Target::kKinds; ++kind) {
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
  summary.lifetime = process.host.now() - made_at_;
  summary.totals = totals();
  for (const Target* target : targets()) {
    const Traffic traffic = traffic_to(*target);
    if (traffic.operations > 0) summary.traffic[job_rank(group.names[target->rank])] = traffic;
  }
  return summary;
}

}  // namespace sluice
