#include "opal/engine/lone.h"

#include "opal/engine/batching.h"
#include "opal/engine/completion.h"

namespace sluice {
namespace {

std::optional<wire::Writer::Lone> lone_in(const Channel& channel, FlushKind flush) {
  const auto lone = channel.lone();
  return lone && (flush == FlushKind::kRemote || lone->kind.fetches()) ? lone : std::nullopt;
}

Path path_of(const wire::Writer::Lone& lone, const Target& target) {
  return choose_path(target.route, lone.kind, lone.bytes, Extent::kLone);
}

}  // namespace

void unroute_lone(Window& window, RoutedTarget& routed, FlushKind flush) {
  const Rank rank = routed.last_rank.load(std::memory_order_relaxed);
  std::array<std::byte, 8 << 10> operands;
  std::unique_lock lock(routed.channel->mutex());
  const auto is_wanted = [&](const std::optional<wire::Writer::Lone>& lone) {
    return lone && path_of(*lone, routed) != Path::kRoutedBatch &&
           lone->kind.operand_bytes(lone->bytes) <= operands.size() &&
           lone->offset - window.group().tag_of(rank) < wire::kRoutedOffsets;
  };
  if (!is_wanted(lone_in(*routed.channel, flush))) return;
  // A target is not made under a worker's lock, and meanwhile the batch may leave by its age.
  lock.unlock();
  Target* const own = window.targets().for_lone_operation(rank);
  lock.lock();
  const auto lone = lone_in(*routed.channel, flush);
  if (!own || !lone) return;
  std::copy_n(lone->operands, lone->kind.operand_bytes(lone->bytes), operands.data());
  const Operation operation{lone->kind, lone->offset % wire::kRoutedOffsets, lone->bytes,
                            operands.data(), lone->results};
  routed.channel->batcher().drop_open();
  lock.unlock();

  routed.moved_straight.add(false, operation.bytes);
  if (append_in_batches(window, *own->channel, operation)) flush_channel(window, *own->channel);
}

void unbatch_lone(Window& window, Channel& channel, FlushKind flush) {
  const auto lone = channel.routed() ? std::nullopt : lone_in(channel, flush);
  const Target* target = lone ? window.targets().find(channel.peer()) : nullptr;
  if (target && path_of(*lone, *target) == Path::kRdma) channel.rdma().start_lone_copy(*lone);
}

}  // namespace sluice
