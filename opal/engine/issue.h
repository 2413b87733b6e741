// Where every operation enters the engine. The path of a small one is inline: no virtual call,
// allocation, search or system call.
#pragma once

#include "opal/engine/operation.h"
#include "opal/engine/window.h"

namespace sluice {

// Called when the front door has set an epoch's gates and before it issues anything.
void prepare_target(Window& window, Target& target);

// Returns whether the origin's buffers are still in use, until a local flush or a request.
bool issue(Window& window, Target& target, const Operation& operation);

// Ends `request` through the host once all issued to the target has completed locally.
void notify_when_done(Target& target, Request* request);

namespace detail {

// No atomic holds the target's lock for longer than this many bytes take.
inline constexpr uint64_t kLongestHold = uint64_t{64} * 1024;

bool issue_counted(Window& window, Target& target, const Operation& operation);

[[gnu::always_inline]] inline uint64_t count(const Window& window, Target& target, Action action,
                                             uint64_t bytes) {
  const size_t kind = Target::kind_of(action);
  if (window.threads) [[unlikely]] {
    target.operations[kind].add_concurrently(1);
    target.moved[kind].add_concurrently(bytes);
  } else {
    target.operations[kind].add(1);
    target.moved[kind].add(bytes);
  }
  return target.operations[kind].read();
}

[[gnu::always_inline]] inline void append(Outbox& outbox, Effect effect, uint64_t offset,
                                          const std::byte* operands, std::byte* results,
                                          uint64_t bytes) {
  std::byte* slot =
      outbox.writer.add({effect, wire::Form::kPlain, static_cast<uint32_t>(bytes)}, offset);
  ++outbox.unflushed_operations;
  if (effect.fetches()) outbox.writer.expect(results, bytes);
  if (effect.has_operand()) copy_bytes(slot, operands, effect.operand_bytes(bytes));
}

}  // namespace detail

// issue() for contiguous buffers of an element without padding.
[[gnu::always_inline]] inline void issue_contiguous(Window& window, Target& target, Effect effect,
                                                    uint64_t offset, const std::byte* operands,
                                                    std::byte* results, uint64_t bytes) {
  const uint64_t issued = detail::count(window, target, effect.action, bytes);
  const Route route = target.route(effect);
  if (route == Route::kDirect && (!effect.atomic() || bytes <= detail::kLongestHold)) {
    if (effect.atomic()) target.control->atomicity.lock();
    apply(effect, target.base + offset, operands, results, bytes);
    if (effect.atomic()) target.control->atomicity.unlock();
    if (effect.atomic() && effect.fetches()) window.process.nudge(issued);
    return;
  }
  if (route == Route::kBatched && (effect.atomic() || bytes < target.rdma_threshold)) {
    Channel& channel = *target.channel;
    const Guard guard(channel.mutex);
    if (channel.outbox.writer.fits(effect, bytes)) [[likely]] {
      return detail::append(channel.outbox, effect, offset, operands, results, bytes);
    }
  }
  detail::issue_counted(window, target, {effect, offset, bytes, operands, results});
}

}  // namespace sluice
