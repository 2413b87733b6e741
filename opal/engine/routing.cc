#include "opal/engine/routing.h"

#include "opal/engine/batching.h"
#include "opal/engine/completion.h"

namespace sluice {
namespace {

using Straight = RoutedTarget::Straight;

bool idle(const Channel& channel) {
  const Guard guard(channel.mutex());
  return channel.idle();
}

bool offset_fits(const Operation& operation) {
  const Shape shape = operation.target_shape;
  const auto reach = static_cast<uint64_t>(shape.layout ? shape.span().high : operation.bytes);
  return operation.offset + reach <= wire::kRoutedOffsets;
}

// The caller of these two holds the host's mutex.
auto find_straight(RoutedTarget& host, Rank rank) {
  return std::ranges::find(host.straight, rank,
                           [](const Straight& one) { return one.target->rank; });
}

// Only a window without threads sends atomics straight, so nobody reads the limit meanwhile.
void update_fast_path(RoutedTarget& host) {
  if (host.threads) return;
  const bool any = std::ranges::any_of(host.straight, &Straight::atomics);
  host.for_atomics.most_bytes = any ? 0 : host.most_fast_atomic;
}

// What is still outstanding straight to the rank. Each call also looks at one other rank, in turn.
std::optional<Straight> outstanding_to(RoutedTarget& host, Rank rank) {
  const Guard guard(host.mutex);
  if (host.straight.empty()) return {};
  std::rotate(host.straight.begin(), host.straight.begin() + 1, host.straight.end());
  const Target* other = host.straight.front().target;
  std::erase_if(host.straight, [&](const Straight& one) {
    return (one.target == other || one.target->rank == rank) && idle(*one.target->channel);
  });
  update_fast_path(host);
  const auto found = find_straight(host, rank);
  return found == host.straight.end() ? std::nullopt : std::optional(*found);
}

void note_straight(RoutedTarget& host, Target& target, bool atomic) {
  const Guard guard(host.mutex);
  auto found = find_straight(host, target.rank);
  if (found == host.straight.end()) found = host.straight.insert(found, {&target, false});
  found->atomics |= atomic;
  update_fast_path(host);
}

bool goes_straight(RoutedTarget& host, const Operation& operation) {
  if (!offset_fits(operation)) return true;
  const std::optional<Straight> outstanding = outstanding_to(host, operation.rank);
  if (!operation.kind.atomic()) return outstanding || operation.bytes >= host.least_straight_copy;
  // Two threads could choose differently at the same moment.
  if (host.threads) return false;
  if (outstanding && outstanding->atomics) return true;
  return (outstanding || operation.bytes >= host.least_straight_atomic) && idle(*host.channel);
}

}  // namespace

Target& choose_target(Window& window, RoutedTarget& host, const Operation& operation) {
  return goes_straight(host, operation) ? window.target(operation.rank) : host;
}

Channel* issue_to_chosen(Window& window, RoutedTarget& host, Target& chosen,
                         const Operation& operation) {
  if (!chosen.routed) {
    Channel* const busy = issue_on(window, chosen, operation);
    if (operation.kind.action != Action::kGet) {
      note_straight(host, chosen, operation.kind.atomic() && offset_fits(operation));
    }
    return busy;
  }
  if (host.traffic) {
    host.traffic[operation.rank].operations.add_concurrently(1);
    host.traffic[operation.rank].bytes.add_concurrently(operation.bytes);
  }
  host.last_general.store(operation.rank, std::memory_order_relaxed);
  Operation tagged = operation;
  tagged.offset += window.group.tag_of(operation.rank);
  return issue_on(window, host, tagged);
}

std::vector<Channel*> straight_channels(RoutedTarget& host) {
  const Guard guard(host.mutex);
  std::vector<Channel*> channels;
  channels.reserve(host.straight.size());
  for (const Straight& one : host.straight) channels.push_back(one.target->channel);
  return channels;
}

// A batch is opened on the general path, so that has noted the rank of its first record.
void send_lone_straight(Window& window, RoutedTarget& host, bool fetching) {
  // Lone operations on ever more ranks must not make an endpoint for each.
  constexpr uint32_t kMostLoneTargets = 64;
  const Rank rank = host.last_general.load(std::memory_order_relaxed);
  const bool known = window.find_target(rank) != nullptr;
  if (host.threads || (!known && window.lone_targets == kMostLoneTargets)) return;
  std::array<std::byte, kLeastStraight> operands;
  Operation operation{};
  {
    const Guard guard(host.channel->mutex());
    const auto lone = host.channel->lone();
    if (!lone || (fetching && !lone->kind.fetches()) || lone->bytes > operands.size() ||
        lone->offset - window.group.tag_of(rank) >= wire::kRoutedOffsets) {
      return;
    }
    std::copy_n(lone->operands, lone->kind.operand_bytes(lone->bytes), operands.data());
    operation = {lone->kind, lone->offset % wire::kRoutedOffsets, lone->bytes, operands.data(),
                 lone->results};
    host.channel->drop_open_batch();
  }
  window.lone_targets += !known;
  host.moved_straight.operations.add(1);
  host.moved_straight.bytes.add(operation.bytes);
  Channel& straight = *window.target(rank).channel;
  if (append_in_batches(window, straight, operation)) flush_channel(window, straight);
}

}  // namespace sluice
