#include "opal/engine/routing.h"

#include "opal/engine/batching.h"

namespace sluice {
namespace {

using Straight = RoutedTarget::Straight;

bool idle(const Channel& channel) {
  const Guard guard(channel.mutex());
  return channel.idle();
}

// The caller of these two holds the routed target's mutex.
auto find_straight(RoutedTarget& routed, Rank rank) {
  return std::ranges::find(routed.straight, rank,
                           [](const Straight& one) { return one.target->rank; });
}

// The fast path cannot tell one rank from another, so it takes no atomics while any have gone
// straight. That happens only in a window without threads, so nobody reads the limit meanwhile.
void update_fast_path(RoutedTarget& routed) {
  if (routed.threads) return;
  routed.atomics_held = std::ranges::any_of(routed.straight, &Straight::atomics);
  Targets::set_fast_paths(routed);
}

}  // namespace

bool fits_routed_record(const Operation& operation) {
  const Shape shape = operation.target_shape;
  const auto reach = static_cast<uint64_t>(shape.layout ? shape.span().high : operation.bytes);
  return operation.offset + reach <= wire::kRoutedOffsets;
}

bool append_routed(Window& window, RoutedTarget& target, const Operation& operation) {
  if (target.traffic) target.traffic[operation.rank].add(target.threads, operation.bytes);
  target.last_rank.store(operation.rank, std::memory_order_relaxed);
  Operation tagged = operation;
  tagged.offset += window.group().tag_of(operation.rank);
  return append_in_batches(window, *target.channel, tagged);
}

void note_straight(RoutedTarget& routed, Target& own, const Operation& operation) {
  if (operation.kind.action == Action::kGet) return;
  const Guard guard(routed.mutex);
  auto found = find_straight(routed, own.rank);
  if (found == routed.straight.end()) found = routed.straight.insert(found, {&own, false});
  found->atomics |= operation.kind.atomic() && fits_routed_record(operation);
  update_fast_path(routed);
}

// Each call also looks at one other rank, in turn, so that the list shrinks at a constant cost.
Outstanding outstanding_to(RoutedTarget& routed, Rank rank) {
  Outstanding outstanding{.routed = !idle(*routed.channel)};
  const Guard guard(routed.mutex);
  std::vector<Straight>& straight = routed.straight;
  if (straight.empty()) return outstanding;
  std::rotate(straight.begin(), straight.begin() + 1, straight.end());
  const Target* other = straight.front().target;
  std::erase_if(straight, [&](const Straight& one) {
    return (one.target == other || one.target->rank == rank) && idle(*one.target->channel);
  });
  update_fast_path(routed);
  const auto found = find_straight(routed, rank);
  outstanding.straight_writes = found != straight.end();
  outstanding.straight_atomics = outstanding.straight_writes && found->atomics;
  return outstanding;
}

std::vector<Channel*> straight_channels(RoutedTarget& routed) {
  const Guard guard(routed.mutex);
  std::vector<Channel*> channels;
  channels.reserve(routed.straight.size());
  for (const Straight& one : routed.straight) channels.push_back(one.target->channel);
  return channels;
}

}  // namespace sluice
