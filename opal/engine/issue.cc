#include "opal/engine/issue.h"

#include "opal/engine/batching.h"
#include "opal/engine/completion.h"
#include "opal/engine/load_store.h"
#include "opal/engine/native_atomics.h"
#include "opal/engine/one_sided.h"
#include "opal/engine/routing.h"

namespace sluice {
namespace {

// The two limits that job scripts written for osc/ucx may set.
void limit_accumulates(Window& window, Target& target) {
  const Settings& settings = window.process.settings;
  if (!settings.enable_nonblocking_accumulate) {
    flush_channel(window, *target.channel);
  } else if (settings.outstanding_ops_flush_threshold > 0 &&
             ++window.unflushed_accumulates > settings.outstanding_ops_flush_threshold) {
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

bool take_path(Window& window, Target& target, const Operation& operation) {
  const OpKind kind = operation.kind;
  const Path path = choose_path(target.route, kind, operation.bytes, extent_of(target, operation));
  if (path == Path::kSingleCopy && copy_by_kernel(window, target, operation)) return false;
  if (path == Path::kRdma && copy_by_rdma(window, target, operation)) return true;
  if (path == Path::kNativeAtomic && issue_natively(window, target, operation)) {
    limit_accumulates(window, target);
    return kind.fetches();
  }
  if (target.direct()) {
    load_and_store(window, target, operation);
    if (kind.fetches())
      window.maybe_poll(target.operations[Target::counter_of(kind.action)].read());
    return false;
  }
  const bool zero_copy = append_in_batches(window, *target.channel, operation);
  if (kind.atomic()) limit_accumulates(window, target);
  return zero_copy || kind.fetches();
}

}  // namespace

Channel* issue(Window& window, Target& target, const Operation& operation) {
  if (!target.routed) return issue_on(window, target, operation);
  auto& host = static_cast<RoutedTarget&>(target);
  return issue_to_chosen(window, host, choose_target(window, host, operation), operation);
}

Channel* issue_on(Window& window, Target& target, const Operation& operation) {
  detail::count(window.threads, target, operation.kind.action, operation.bytes);
  Operation plain = operation;
  if (!is_padded(plain.kind.element)) flatten(plain.target_shape, plain.offset);
  flatten(plain.operand_shape, plain.operands);
  flatten(plain.result_shape, plain.results);
  return take_path(window, target, plain) ? target.channel : nullptr;
}

void notify_when_done(Channel& channel, Request* request) {
  const Guard guard(channel.mutex());
  channel.notify(request);
}

}  // namespace sluice
