#include "opal/engine/issue.h"

#include "opal/engine/batching.h"
#include "opal/engine/cached_reads.h"
#include "opal/engine/completion.h"
#include "opal/engine/load_store.h"
#include "opal/engine/native_atomics.h"
#include "opal/engine/one_sided.h"
#include "opal/engine/routing.h"
#include "opal/engine/streams.h"

namespace sluice {
namespace {

// The two limits that job scripts written for osc/ucx may set.
void limit_accumulates(Window& window, Target& target) {
  const Settings& settings = window.process().settings;
  if (!settings.enable_nonblocking_accumulate) {
    flush_channel(window, *target.channel);
  } else if (settings.outstanding_ops_flush_threshold > 0 &&
             window.count_accumulate() > settings.outstanding_ops_flush_threshold) {
    flush_channels(window);
  }
}

// Turns a derived type that is one contiguous block into a plain offset.
template <class Start>
void flatten(Shape& shape, Start& start) {
  if (!shape.layout || shape.layout->steps().size() != 1) return;
  Run run = shape.layout->steps()[0].run;
  if (!run.repeat(shape.count, shape.layout->extent()) || run.blocks != 1) return;
  shape = {};
  if constexpr (std::is_pointer_v<Start>) {
    start = displaced(start, run.offset);
  } else {
    start += run.offset;
  }
}

// The blocks are looked at only where their length can matter.
Extent extent_of(const Target& target, const Operation& operation) {
  if (target.routed && !fits_routed_record(operation)) return Extent::kFar;
  if (operation.contiguous()) return Extent::kContiguous;
  if (choose_path(target.route, operation.kind, operation.bytes, Extent::kLongBlocks) !=
      Path::kRdma)
    return Extent::kScattered;
  for (const Shape shape :
       {operation.target_shape, operation.operand_shape, operation.result_shape}) {
    if (shape.layout && shape.layout->shortest_block() < kLongBlock) return Extent::kScattered;
  }
  return Extent::kLongBlocks;
}

// The cache has been asked already.
Path path_to(const Target& target, const Operation& operation, Outstanding outstanding = {}) {
  Route route = target.route;
  route.cached = false;
  return choose_path(route, operation.kind, operation.bytes, extent_of(target, operation),
                     outstanding);
}

// Returns whether the origin's buffers are still in use.
bool take_path(Path path, Window& window, Target& target, const Operation& operation) {
  const OpKind kind = operation.kind;
  if (path == Path::kSingleCopy && copy_by_kernel(window, target, operation)) return false;
  if (path == Path::kRdma && copy_by_rdma(window, target, operation)) return true;
  if (path == Path::kNativeAtomic && issue_natively(window, target, operation)) {
    limit_accumulates(window, target);
    return kind.fetches();
  }
  if (path == Path::kMappedBatch)
    return append_in_batches(window, *target.stream.channel, operation);
  if (target.direct()) {
    load_and_store(window, target, operation);
    if (kind.fetches() && kind.atomic()) window.process().news.note();
    if (kind.fetches())
      window.maybe_poll(target.operations[Target::counter_of(kind.action)].read());
    return false;
  }
  const bool zero_copy = path == Path::kRoutedBatch
                             ? append_routed(window, static_cast<RoutedTarget&>(target), operation)
                             : append_in_batches(window, *target.channel, operation);
  if (kind.atomic()) limit_accumulates(window, target);
  return zero_copy || kind.fetches();
}

Channel* issue_by(Path path, Window& window, Target& target, const Operation& operation,
                  Ordering* ordering) {
  if (ordering) {
    const bool in_batches = path == Path::kBatch || path == Path::kRoutedBatch;
    ordering->before(window, target, !in_batches && !target.direct());
  }
  target.count(target.threads, operation.kind.action, operation.bytes);
  return take_path(path, window, target, operation) ? target.channel : nullptr;
}

Channel* issue_to_target(Window& window, Target& target, const Operation& operation,
                         Ordering* ordering) {
  if (target.direct()) review_stream(window, target, operation);
  if (!target.routed)
    return issue_by(path_to(target, operation), window, target, operation, ordering);
  auto& routed = static_cast<RoutedTarget&>(target);
  if (path_to(routed, operation, outstanding_to(routed, operation.rank)) == Path::kRoutedBatch)
    return issue_by(Path::kRoutedBatch, window, routed, operation, ordering);
  Target& own = window.targets()[operation.rank];
  Channel* const busy = issue_by(path_to(own, operation), window, own, operation, ordering);
  note_straight(routed, own, operation);
  return busy;
}

Channel* issue_with_cache(Window& window, Target& target, const Operation& operation,
                          Ordering* ordering) {
  if (choose_path(target.route, operation.kind, operation.bytes, extent_of(target, operation)) ==
      Path::kReadCache) {
    CachedGet get(window, target, operation);
    if (get.served()) return nullptr;
    Channel* const busy = issue_to_target(window, target, operation, ordering);
    get.ask_for_lines();
    get.check();
    return busy;
  }
  Channel* const busy = issue_to_target(window, target, operation, ordering);
  if (operation.kind.has_operand()) note_cached_write(window, target, operation);
  return busy;
}

}  // namespace

Channel* detail::choose_and_issue(Window& window, Target& target, Operation operation,
                                  Ordering* ordering) {
  if (!is_padded(operation.kind.element)) flatten(operation.target_shape, operation.offset);
  flatten(operation.operand_shape, operation.operands);
  flatten(operation.result_shape, operation.results);
  return target.route.cached ? issue_with_cache(window, target, operation, ordering)
                             : issue_to_target(window, target, operation, ordering);
}

void notify_when_done(Channel& channel, Request* request, LastStep last_step) {
  const Guard guard(channel.mutex());
  channel.notify(request, std::move(last_step));
}

}  // namespace sluice
