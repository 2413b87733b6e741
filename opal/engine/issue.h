// Where every operation enters the engine: by the fast path if it is contiguous and need not wait,
// and otherwise by the general one.
#pragma once

#include "opal/engine/operation.h"
#include "opal/engine/window.h"

namespace sluice {

// The general path. Returns the channel on which the origin's buffers are still in use, until a
// local flush or a request, or else null.
Channel* issue(Window& window, Target& target, const Operation& operation);
// The same once the target is chosen, and a routed offset has its tag.
Channel* issue_on(Window& window, Target& target, const Operation& operation);

// Ends `request` through the runtime once all issued on the channel has completed locally.
void notify_when_done(Channel& channel, Request* request);

namespace detail {

[[gnu::always_inline]] inline void count(bool threads, Target& target, Action action,
                                         uint64_t bytes) {
  const size_t counter = Target::counter_of(action);
  if (threads) {
    target.operations[counter].add_concurrently(1);
    target.moved[counter].add_concurrently(bytes);
  } else {
    target.operations[counter].add(1);
    target.moved[counter].add(bytes);
  }
}

// Out of line, so that the fast path keeps no register across a call, and needs no stack frame.
[[gnu::noinline]] inline void reduce_and_unlock(std::byte* cells, const std::byte* operands,
                                                size_t bytes, Kernel kernel,
                                                Mutex& mutex) noexcept {
  kernel(cells, operands, bytes);
  mutex.unlock();
}

}  // namespace detail

// The fast path, for contiguous buffers of an element without padding. It makes no virtual call,
// allocation, search or system call. If it would have to wait, it does nothing and returns false.
[[gnu::always_inline]] inline bool try_issue(bool threads, const Window& window, Target& target,
                                             OpKind kind, uint64_t offset,
                                             const std::byte* operands, std::byte* results,
                                             uint64_t bytes) {
  const FastPath& path = target.fast_path(kind);
  if (bytes > path.most_bytes) [[unlikely]] {
    return false;
  }
  if (Channel* channel = path.channel) {
    if (!(threads ? channel->mutex().try_lock() : channel->append_lock().try_enter())) return false;
    const bool fits = channel->writer().fits(kind, bytes);
    if (fits) [[likely]] {
      detail::count(threads, target, kind.action, bytes);
      channel->writer().append(kind, offset, operands, results, bytes);
    }
    channel->append_lock().leave();
    if (threads) channel->mutex().unlock();
    return fits;
  }

  if (kind.atomic()) {
    // Programs spin on fetching atomics, so now and then one takes the general path, which polls.
    const Tally& issued = target.operations[Target::counter_of(kind.action)];
    if (kind.fetches() && window.process.workers.poll_due(issued.read() + 1)) return false;
    prefetch_for_writing<0>(target.base + offset);  // so that the two misses overlap
    if (!target.control->atomicity.try_lock()) return false;
  }
  detail::count(threads, target, kind.action, bytes);
  std::byte* cells = target.base + offset;
  if (kind.fetches()) copy_bytes(results, cells, bytes);
  if (kind.action == Action::kPut) {
    copy_bytes(cells, operands, bytes);
  } else if (kind.action == Action::kCompareSwap) {
    if (same_bytes(cells, operands + bytes, bytes)) copy_bytes(cells, operands, bytes);
    target.control->atomicity.unlock();
  } else if (kind.atomic()) {
    detail::reduce_and_unlock(cells, operands, bytes, kernel_for(kind, bytes),
                              target.control->atomicity);
  }
  return true;
}

// Tries the fast path, and then takes the general one. The target is a rank.
[[gnu::always_inline]] inline void issue_contiguous(Window& window, Target& target, OpKind kind,
                                                    uint64_t offset, const std::byte* operands,
                                                    std::byte* results, uint64_t bytes) {
  if (!try_issue(target.threads, window, target, kind, offset, operands, results, bytes))
      [[unlikely]] {
    issue_on(window, target, {kind, offset, bytes, operands, results});
  }
}

}  // namespace sluice
