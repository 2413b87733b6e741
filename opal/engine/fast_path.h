// The inline part of issue(): a contiguous operation is appended to an open batch, or done by load
// and store. It makes no choice, virtual call, allocation, search or system call.
#pragma once

#include "opal/engine/operation.h"
#include "opal/engine/window.h"

namespace sluice {
namespace detail {

// Out of line, so that the fast path keeps no register across a call, and needs no stack frame.
[[gnu::noinline]] inline void reduce_and_unlock(std::byte* cells, const std::byte* operands,
                                                size_t bytes, Kernel kernel,
                                                Mutex& mutex) noexcept {
  kernel(cells, operands, bytes);
  mutex.unlock();
}

[[gnu::always_inline]] inline bool try_append(bool threads, Target& target, Channel& channel,
                                              const Operation& operation, uint64_t offset) {
  BiasedLock& append_lock = channel.batcher().append_lock();
  if (!(threads ? channel.mutex().try_lock() : append_lock.try_enter())) return false;
  wire::Writer& writer = channel.outbox().writer();
  const bool fits = writer.fits(operation.kind, operation.bytes);
  if (fits) [[likely]] {
    target.count(threads, operation.kind.action, operation.bytes);
    writer.append(operation.kind, offset, operation.operands, operation.results, operation.bytes);
  }
  append_lock.leave();
  if (threads) channel.mutex().unlock();
  return fits;
}

[[gnu::always_inline]] inline bool try_append_routed(bool threads, const Window& window,
                                                     RoutedTarget& target,
                                                     const Operation& operation) {
  if (operation.offset + operation.bytes > wire::kRoutedOffsets ||
      !try_append(threads, target, *target.channel, operation,
                  window.group().tag_of(operation.rank) + operation.offset)) {
    return false;
  }
  if (target.traffic) [[unlikely]] {
    target.traffic[operation.rank].add(threads, operation.bytes);
  }
  return true;
}

[[gnu::always_inline]] inline bool try_load_and_store(bool threads, const Window& window,
                                                      Target& target, const Operation& operation) {
  const OpKind kind = operation.kind;
  const std::byte* const operands = operation.operands;
  const uint64_t bytes = operation.bytes;
  if (kind.atomic()) {
    // Programs spin on fetching atomics, so now and then one takes the general path, which polls.
    const Tally& issued = target.operations[Target::counter_of(kind.action)];
    if (kind.fetches() && window.process().workers.poll_due(issued.read() + 1)) return false;
    if (!kind.fetches() && issued.read() >= target.stream.next_look) return false;
    prefetch_for_writing<0>(target.base + operation.offset);  // so that the two misses overlap
    if (!target.control->atomicity.try_lock()) return false;
  }
  target.count(threads, kind.action, bytes);
  std::byte* cells = target.base + operation.offset;
  if (kind.fetches()) copy_bytes(operation.results, cells, bytes);
  if (kind.fetches() && kind.atomic()) window.process().news.note();
  if (kind.action == Action::kPut) {
    copy_bytes(cells, operands, bytes);
  } else if (kind.action == Action::kCompareSwap) {
    if (same_bytes(cells, operands + bytes, bytes)) copy_bytes(cells, operands, bytes);
    target.control->atomicity.unlock();
  } else if (kind.atomic()) {
    reduce_and_unlock(cells, operands, bytes, kernel_for(kind, bytes), target.control->atomicity);
  }
  return true;
}

}  // namespace detail

// If it would have to wait, it does nothing and returns false. `threads` and `routed` are the
// target's, and spare their tests where the caller knows them.
[[gnu::always_inline]] inline bool try_fast_path(bool threads, bool routed, const Window& window,
                                                 Target& target, const Operation& operation) {
  const FastPath& path = target.fast_path(operation.kind);
  if (operation.bytes > path.most_bytes) [[unlikely]] {
    return false;
  }
  if (routed) {
    return detail::try_append_routed(threads, window, static_cast<RoutedTarget&>(target),
                                     operation);
  }
  return path.channel
             ? detail::try_append(threads, target, *path.channel, operation, operation.offset)
             : detail::try_load_and_store(threads, window, target, operation);
}

}  // namespace sluice
