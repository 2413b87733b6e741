#include "opal/engine/handover.h"

#include "opal/engine/rdma.h"

namespace sluice {
namespace {

// What the default credits hold on a node. A longer operation must wait for its target anyway.
constexpr uint64_t kLeastBytes = uint64_t{128} * 1024;

bool suits(const Window& window, const Target& target, const Operation& operation) {
  return operation.effect.action == Action::kAccumulate && target.lane == Lane::kSameNode &&
         operation.bytes >= std::max(kLeastBytes, target.rdma_threshold) &&
         operation.contiguous() && !window.roster.native_atomics;
}

// Otherwise it could overtake an earlier accumulate.
bool all_applied(const Channel& channel) {
  return !channel.outbox.open() && channel.outbox.in_flight() == 0;
}

}  // namespace

Operation hand_over(Window& window, Target& target, const Operation& operation) {
  Channel& channel = *target.channel;
  if (!suits(window, target, operation)) return operation;
  if (const Guard guard(channel.mutex); !all_applied(channel)) return operation;
  const Reachable region = reach_region(window, target, operation.offset);
  const Guard guard(channel.mutex);
  if (!region.covers(operation.offset, operation.bytes) || !all_applied(channel)) return operation;
  const uint64_t applied = channel.transfers.hand_over(
      operation.effect, {operation.operands, operation.bytes}, region, operation.offset);
  return {operation.effect, operation.offset + applied, operation.bytes - applied,
          operation.operands + applied, operation.results};
}

}  // namespace sluice
