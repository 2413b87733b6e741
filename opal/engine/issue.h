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
// The C library copies slower once a call is about as long as the second cache.
inline constexpr uint64_t kLongestCopy = uint64_t{256} * 1024;

[[gnu::always_inline]] inline void count(bool threads, Target& target, Action action,
                                         uint64_t bytes) {
  const size_t kind = Target::kind_of(action);
  if (threads) [[unlikely]] {
    target.operations[kind].add_concurrently(1);
    target.moved[kind].add_concurrently(bytes);
  } else {
    target.operations[kind].add(1);
    target.moved[kind].add(bytes);
  }
}

// `copy` moves `bytes` of operands.
template <class Copy>
[[gnu::always_inline]] inline bool try_append(bool threads, Target& target, Effect effect,
                                              uint64_t offset, const std::byte* operands,
                                              std::byte* results, uint64_t bytes, Copy copy) {
  if (!effect.atomic() && bytes >= target.rdma_threshold) return false;
  Channel& channel = *target.channel;
  Outbox& outbox = channel.outbox;
  if (!(threads ? channel.mutex.grab() : outbox.appending.try_enter())) return false;
  const bool fits = outbox.writer.fits(effect, bytes);
  if (fits) [[likely]] {
    count(threads, target, effect.action, bytes);
    outbox.append(effect, offset, operands, results, bytes, copy);
  }
  threads ? channel.mutex.unlock() : outbox.appending.leave();
  return fits;
}

[[gnu::always_inline]] inline bool try_apply(const Window& window, Target& target, Effect effect,
                                             uint64_t offset, const std::byte* operands,
                                             std::byte* results, uint64_t bytes) {
  Mutex& mutex = target.control->atomicity;
  if (effect.atomic()) {
    // Programs spin on fetching atomics, so now and then one takes the path that polls.
    const Tally& issued = target.operations[Target::kind_of(effect.action)];
    if (effect.fetches() && window.process.nudge_due(issued.read() + 1)) return false;
    if (bytes > kLongestHold || !mutex.grab()) return false;
  } else if (bytes > kLongestCopy) {
    return false;
  }
  count(window.threads, target, effect.action, bytes);
  apply(effect, target.base + offset, operands, results, bytes);
  if (effect.atomic()) mutex.unlock();
  return true;
}

}  // namespace detail

// These two are for contiguous buffers of an element without padding.

// The commonest cases, which call nothing and so need no stack frame. False, with nothing done, for
// all others.
[[gnu::always_inline]] inline bool try_issue_short(Target& target, Effect effect, uint64_t offset,
                                                   const std::byte* operands, std::byte* results,
                                                   uint64_t bytes) {
  if (!is_short(bytes)) [[unlikely]] {
    return false;
  }
  const Route route = target.unlocked_route(effect);
  if (route == Route::kBatched) {
    return detail::try_append(false, target, effect, offset, operands, results, bytes, copy_short);
  }
  if (effect.atomic() || route != Route::kDirect) return false;
  detail::count(false, target, effect.action, bytes);
  std::byte* cells = target.base + offset;
  effect.fetches() ? copy_short(results, cells, bytes) : copy_short(cells, operands, bytes);
  return true;
}

[[gnu::always_inline]] inline void issue_contiguous(Window& window, Target& target, Effect effect,
                                                    uint64_t offset, const std::byte* operands,
                                                    std::byte* results, uint64_t bytes) {
  const Route route = target.route(effect);
  const bool done =
      route == Route::kDirect
          ? detail::try_apply(window, target, effect, offset, operands, results, bytes)
          : route == Route::kBatched && detail::try_append(window.threads, target, effect, offset,
                                                           operands, results, bytes, copy_bytes);
  if (!done) [[unlikely]] {
    issue(window, target, {effect, offset, bytes, operands, results});
  }
}

}  // namespace sluice
