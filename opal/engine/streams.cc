#include "opal/engine/streams.h"

#include "opal/engine/completion.h"

namespace sluice {
namespace {

uint64_t least_gap(const Window& window) { return window.process().settings.stream_after; }

uint64_t accumulates_on(const Target& target) {
  return target.operations[Target::counter_of(Action::kAccumulate)].read();
}

void look_again(Window& window, Target& target) {
  target.stream.next_look = accumulates_on(target) + target.stream.gap;
  target.stream.interruptions = window.targets().streams().interruptions();
}

void begin_stream(Window& window, Target& target) {
  Target::Stream& stream = target.stream;
  if (!stream.channel) {
    stream.channel = &window.channels().channel(target.rank, wire::ChannelKind::kMapped);
    const Guard guard(stream.channel->mutex());
    stream.channel->outbox().apply_in_place(
        {target.rank, target.control, {target.base, target.bytes}});
  }
  stream.batch_began = accumulates_on(target);
  target.route.streaming = true;
  window.targets().set_fast_paths(target);
  window.targets().streams().add(target);
}

// A program that waits for each accumulate without a flush, or mixes them with other operations,
// makes streams of a few. Those only delay it, so they become ever rarer.
void end_stream(Window& window, Target& target, bool was_short) {
  constexpr uint64_t kMostGap = 1 << 20;
  Target::Stream& stream = target.stream;
  stream.gap = was_short ? std::min(16 * stream.gap, kMostGap) : least_gap(window);
  look_again(window, target);
  flush_channel(window, *stream.channel);
  target.route.streaming = false;
  window.targets().set_fast_paths(target);
}

bool batch_has_left(Channel& channel) {
  const Guard guard(channel.mutex());
  return !channel.outbox().open();
}

}  // namespace

void review_stream(Window& window, Target& target, const Operation& operation) {
  constexpr uint64_t kFew = 8;
  constexpr uint64_t kMostIdleGap = 256;
  Target::Stream& stream = target.stream;
  const uint64_t count = accumulates_on(target);
  if (target.route.streaming) {
    const bool few = count - stream.batch_began < kFew;
    const Extent extent = operation.contiguous() ? Extent::kContiguous : Extent::kScattered;
    if (choose_path(target.route, operation.kind, operation.bytes, extent) != Path::kMappedBatch) {
      end_stream(window, target, few);
    } else if (batch_has_left(*stream.channel)) {
      stream.batch_began = count;
      if (few) end_stream(window, target, true);
    }
  } else if (count >= stream.next_look && operation.kind.action == Action::kAccumulate) {
    if (stream.interruptions == window.targets().streams().interruptions())
      return begin_stream(window, target);
    stream.gap = std::max(stream.gap, std::clamp(2 * stream.gap, least_gap(window), kMostIdleGap));
    look_again(window, target);
  }
}

void end_streams_now(Window& window) {
  while (Target* target = window.targets().streams().take()) {
    if (target->route.streaming) end_stream(window, *target, false);
  }
}

}  // namespace sluice
