#include "opal/engine/one_sided.h"

#include "opal/engine/batching.h"
#include "opal/engine/completion.h"
#include "opal/engine/wait.h"
#include "opal/memory/cursor.h"

namespace sluice {
namespace {

Path path_of_longest_put(const Target& target) {
  return choose_path(target.route, {Action::kPut}, Settings::kNever - 1, Extent::kContiguous);
}

AccessMethod method_for(const Target& target) {
  return path_of_longest_put(target) == Path::kSingleCopy ? AccessMethod::kSingleCopy
                                                          : AccessMethod::kRdma;
}

void request_static_key(Window& window, Target& target) {
  Channel& channel = *target.channel;
  if (const Guard guard(channel.mutex()); !channel.rdma().static_key_due()) return;
  const AccessMethod method = method_for(target);
  const auto lock = await_room(window, channel, channel.rdma().keys().need(method));
  channel.rdma().keys().ask_for_static_key(method);
}

RemoteRegion static_region(Window& window, Target& target) {
  Channel& channel = *target.channel;
  for (;;) {
    request_static_key(window, target);
    if (const Guard guard(channel.mutex());
        const RemoteRegion* region = channel.rdma().keys().static_region())
      return *region;
    flush_local(window, target, target.rank);
  }
}

RemoteRegion fresh_region(Window& window, Target& target, uint64_t offset) {
  Channel& channel = *target.channel;
  const AccessMethod method = method_for(target);
  RegionInfo answer;
  if (target.rank == window.rank()) {
    auto lock = lock_atomicity(window, window.rank(), window.control());
    const auto registration = window.state().regions.registration(offset, method);
    lock.unlock();
    if (!registration) return {};
    registration->run(window.process().workers.transports());
    answer = registration->info();
  } else {
    {
      const auto lock = await_room(window, channel, channel.rdma().keys().need(method));
      channel.rdma().keys().ask(method, offset, answer);
    }
    flush_local(window, target, target.rank);
  }
  const Guard guard(channel.mutex());
  return channel.rdma().keys().unpack(answer, method, window.dynamic() ? answer.address : 0);
}

Rdma::Copy copy_of(const Operation& operation, bool first) {
  return {operation.kind.action, operation.local(), operation.offset, first};
}

// It waits for no answer of the target's, so copies to many targets overlap.
bool start_static_copy(Window& window, Target& target, const Operation& operation, bool first) {
  Channel& channel = *target.channel;
  request_static_key(window, target);
  const auto lock = await_transfer_slot(window, channel, Transfers::kMostInFlight);
  const RemoteRegion* region = channel.rdma().keys().static_region();
  if (region && !region->key) return false;
  if (region && channel.outbox().granted()) {
    if (!channel.rdma().start_copy(copy_of(operation, first), *region)) return false;
  } else if (!channel.rdma().defer_copy(copy_of(operation, first))) {
    return false;
  }
  if (first) channel.outbox().count_operation();
  return true;
}

bool start_dynamic_copy(Window& window, Target& target, const Operation& operation) {
  const RemoteRegion region = remote_region(window, target, operation.offset);
  const auto lock = await_transfer_slot(window, *target.channel, Transfers::kMostInFlight);
  if (!target.channel->rdma().start_copy(copy_of(operation, true), region)) return false;
  target.channel->outbox().count_operation();
  return true;
}

// Each stretch that is contiguous on both sides is a transfer.
void copy_blocks(Window& window, Target& target, const Operation& operation) {
  const OpKind kind = operation.kind;
  const auto walk = [&](Shape shape) {
    return shape.layout ? Cursor(shape) : Cursor(operation.bytes);
  };
  Cursor there = walk(operation.target_shape);
  Cursor here = walk(kind.fetches() ? operation.result_shape : operation.operand_shape);
  for (uint64_t left = operation.bytes; left > 0;) {
    const uint64_t bytes = std::min({left, there.peek().block, here.peek().block});
    const int64_t local = here.take(bytes).offset;
    const Operation block{kind, operation.offset + there.take(bytes).offset, bytes,
                          displaced(operation.operands, local),
                          displaced(operation.results, local)};
    if (!start_static_copy(window, target, block, left == operation.bytes))
      append_in_batches(window, *target.channel, block);
    left -= bytes;
  }
}

}  // namespace

RemoteRegion remote_region(Window& window, Target& target, uint64_t offset) {
  const bool cached = !window.dynamic() && target.rank != window.rank();
  RemoteRegion region =
      cached ? static_region(window, target) : fresh_region(window, target, offset);
  if (region.key && !target.direct()) await_grant(window, *target.channel);
  return region;
}

std::unique_lock<Mutex> await_transfer_slot(Window& window, Channel& channel, uint64_t most) {
  std::unique_lock lock(channel.mutex(), std::defer_lock);
  wait_until(window, {Counter::kCreditWaitNs, channel.peer(), "earlier transfers"}, [&] {
    lock.lock();
    if (channel.rdma().outstanding() >= most) lock.unlock();
    return lock.owns_lock();
  });
  return lock;
}

bool copy_by_kernel(Window& window, Target& target, const Operation& operation) {
  const RemoteRegion region = remote_region(window, target, operation.offset);
  SLUICE_ASSERT(holds_no_lock());
  if (!region.covers(operation.offset, operation.bytes) ||
      !region.key->copy(operation.kind.action, operation.local(),
                        region.at(operation.offset).address)) {
    return false;
  }
  const Guard guard(target.channel->mutex());
  target.channel->outbox().count_operation();
  target.channel->rdma().count(operation.bytes);
  return true;
}

bool copy_by_rdma(Window& window, Target& target, const Operation& operation) {
  if (!operation.contiguous()) {
    copy_blocks(window, target, operation);
    return true;
  }
  return window.dynamic() ? start_dynamic_copy(window, target, operation)
                          : start_static_copy(window, target, operation, true);
}

}  // namespace sluice
