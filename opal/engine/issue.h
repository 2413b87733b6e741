// Where every operation enters the engine. The path of a small one is inline: no virtual call,
// allocation, search or system call.
#pragma once

#include "opal/engine/operation.h"
#include "opal/engine/window.h"

namespace sluice {

// Called when the front end has set an epoch's gates and before it issues anything.
void prepare_target(Window& window, Target& target);

// Returns whether the origin's buffers are still in use, until a local flush or a request.
bool issue(Window& window, Target& target, const Operation& operation);

// Ends `request` through the host once all issued to the target has completed locally.
void notify_when_done(Target& target, Request* request);

namespace detail {

// No atomic holds the target's lock for more bytes than this. Each hold also
// drains the CPU's pipeline, which a quarter of this would make a twentieth of the time.
inline constexpr uint64_t kLongestHold = uint64_t{256} * 1024;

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

// The caller holds either lock of the outbox. `copy` moves `bytes` of operands.
template <class Copy>
[[gnu::always_inline]] inline bool append_if_fits(bool threads, Target& target, Outbox& outbox,
                                                  OpKind kind, uint64_t offset,
                                                  const std::byte* operands, std::byte* results,
                                                  uint64_t bytes, Copy copy) {
  if (!outbox.writer.fits(kind, bytes)) [[unlikely]] {
    return false;
  }
  count(threads, target, kind.action, bytes);
  outbox.append(kind, offset, operands, results, bytes, copy);
  return true;
}

[[gnu::always_inline]] inline bool try_append(bool threads, Target& target, OpKind kind,
                                              uint64_t offset, const std::byte* operands,
                                              std::byte* results, uint64_t bytes) {
  if (!kind.atomic() && bytes >= target.rdma_threshold) return false;
  Channel& channel = *target.channel;
  Outbox& outbox = channel.outbox;
  if (!(threads ? channel.mutex.grab() : outbox.appending.try_enter())) return false;
  const bool done =
      append_if_fits(threads, target, outbox, kind, offset, operands, results, bytes, copy_bytes);
  threads ? channel.mutex.unlock() : outbox.appending.leave();
  return done;
}

// Programs spin on fetching atomics, so now and then one takes the path that polls.
[[gnu::always_inline]] inline bool try_begin_atomic(const Window& window, Target& target,
                                                    OpKind kind) {
  const Tally& issued = target.operations[Target::kind_of(kind.action)];
  return !(kind.fetches() && window.process.poll_due(issued.read() + 1)) &&
         target.control->atomicity.grab();
}

[[gnu::always_inline]] inline bool try_apply(const Window& window, Target& target, OpKind kind,
                                             uint64_t offset, const std::byte* operands,
                                             std::byte* results, uint64_t bytes) {
  if (bytes > kLongestHold || (kind.atomic() && !try_begin_atomic(window, target, kind)))
    return false;
  count(window.threads, target, kind.action, bytes);
  apply(kind, target.base + offset, operands, results, bytes);
  if (kind.atomic()) target.control->atomicity.unlock();
  return true;
}

// Out of line, as it alone needs a stack frame.
[[gnu::noinline]] inline void reduce_and_unlock(std::byte* cells, const std::byte* operands,
                                                size_t bytes, Kernel kernel,
                                                Mutex& mutex) noexcept {
  kernel(cells, operands, bytes);
  mutex.unlock();
}

[[gnu::always_inline]] inline bool try_apply_short(const Window& window, Target& target,
                                                   OpKind kind, uint64_t offset,
                                                   const std::byte* operands, std::byte* results,
                                                   uint64_t bytes) {
  if (kind.atomic() && !try_begin_atomic(window, target, kind)) return false;
  count(false, target, kind.action, bytes);
  std::byte* cells = target.base + offset;
  if (kind.fetches()) copy_short(results, cells, bytes);
  if (kind.action == Action::kPut) {
    copy_short(cells, operands, bytes);
  } else if (kind.action == Action::kCompareSwap) {
    if (same_bytes(cells, operands + bytes, bytes)) copy_short(cells, operands, bytes);
    target.control->atomicity.unlock();
  } else if (kind.atomic()) {
    reduce_and_unlock(cells, operands, bytes, kernel_for(kind, bytes), target.control->atomicity);
  }
  return true;
}

}  // namespace detail

// These two are for contiguous buffers of an element without padding.

// The commonest cases, which cannot fail or wait. False, with nothing done, for all others.
[[gnu::always_inline]] inline bool try_issue_short(const Window& window, Target& target,
                                                   OpKind kind, uint64_t offset,
                                                   const std::byte* operands, std::byte* results,
                                                   uint64_t bytes) {
  if (!is_short(bytes)) [[unlikely]] {
    return false;
  }
  const Shortcut& shortcut = target.shortcut(kind);
  if (Outbox* outbox = shortcut.outbox) {
    if (!outbox->appending.try_enter()) return false;
    const bool done = detail::append_if_fits(false, target, *outbox, kind, offset, operands,
                                             results, bytes, copy_short);
    outbox->appending.leave();
    return done;
  }
  return shortcut.direct &&
         detail::try_apply_short(window, target, kind, offset, operands, results, bytes);
}

[[gnu::always_inline]] inline void issue_contiguous(Window& window, Target& target, OpKind kind,
                                                    uint64_t offset, const std::byte* operands,
                                                    std::byte* results, uint64_t bytes) {
  const Route route = target.route(kind);
  const bool done =
      route == Route::kDirect
          ? detail::try_apply(window, target, kind, offset, operands, results, bytes)
          : route == Route::kBatched && detail::try_append(window.threads, target, kind, offset,
                                                           operands, results, bytes);
  if (!done) [[unlikely]] {
    issue(window, target, {kind, offset, bytes, operands, results});
  }
}

}  // namespace sluice
