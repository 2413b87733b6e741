#include "opal/engine/native_atomics.h"

#include "opal/engine/completion.h"
#include "opal/engine/one_sided.h"
#include "opal/engine/pieces.h"

namespace sluice {
namespace {

bool has_native_form(OpKind kind) {
  if (kind.action == Action::kCompareSwap || kind.op >= Op::kReplace) return true;
  return is_integer(kind.element) && (kind.op == Op::kSum || kind.op == Op::kBitAnd ||
                                      kind.op == Op::kBitOr || kind.op == Op::kBitXor);
}

class Cell {
 public:
  Cell(Window& window, Channel& channel, const RemoteRegion& region, uint64_t offset)
      : window_(window), channel_(channel), region_(region), offset_(offset) {}

  // UCX promises no order among atomics, so ordered ones go one at a time.
  void start(const NativeAtomic& atomic, std::byte* result) {
    const uint64_t most = window_.atomics_ordered() ? 1 : Transfers::kMostInFlight;
    const auto lock = await_transfer_slot(window_, channel_, most);
    channel_.rdma().start_atomic(atomic, result, region_, offset_);
  }

  uint64_t fetch(const NativeAtomic& atomic) {
    uint64_t fetched = 0;
    start(atomic, reinterpret_cast<std::byte*>(&fetched));
    settle_transfers(window_, channel_);
    return fetched;
  }

  // Any other op is computed here and swapped in, until no other rank came between.
  uint64_t combine(const NativeAtomic& atomic) {
    const OpKind kind = atomic.kind;
    const Kernel kernel = kernels_for(kind.element, kind.op).narrow;
    for (uint64_t expected = 0;;) {
      uint64_t next = expected;
      kernel(reinterpret_cast<std::byte*>(&next),
             reinterpret_cast<const std::byte*>(&atomic.operand), packed_bytes(kind.element));
      const uint64_t seen = fetch({{Action::kCompareSwap, kind.element}, next, expected});
      if (std::exchange(expected, seen) == seen) return seen;
    }
  }

 private:
  Window& window_;
  Channel& channel_;
  const RemoteRegion& region_;
  uint64_t offset_;
};

bool reaches_every_cell(const RemoteRegion& region, const Operation& operation, uint32_t width) {
  for (Pieces pieces(operation); pieces.left() > 0;) {
    const uint64_t offset = pieces.next(width).offset;
    if (!region.covers(offset, width) || region.at(offset).address % width != 0) return false;
  }
  return true;
}

}  // namespace

bool issue_natively(Window& window, Target& target, const Operation& operation) {
  const OpKind kind = operation.kind;
  const uint32_t width = packed_bytes(kind.element);
  const RemoteRegion region = remote_region(window, target, Pieces(operation).next(width).offset);
  if (!reaches_every_cell(region, operation, width)) return false;

  Channel& channel = *target.channel;
  for (Pieces pieces(operation); pieces.left() > 0;) {
    const uint64_t done = operation.bytes - pieces.left();
    Cell cell(window, channel, region, pieces.next(width).offset);
    std::array<std::byte, 2 * sizeof(uint64_t)> operands{};
    pieces.gather_operands(operands.data(), width);
    NativeAtomic atomic{kind};
    std::memcpy(&atomic.operand, operands.data(), width);
    std::memcpy(&atomic.expected, operands.data() + width, width);
    if (has_native_form(kind) && !operation.result_shape.layout) {
      cell.start(atomic, kind.fetches() ? operation.results + done : nullptr);
      continue;
    }
    const uint64_t seen = has_native_form(kind) ? cell.fetch(atomic) : cell.combine(atomic);
    if (kind.fetches()) {
      pieces.results().scatter(operation.results, reinterpret_cast<const std::byte*>(&seen), width);
    }
  }
  const Guard guard(channel.mutex());
  channel.outbox().count_operation();
  channel.rdma().count(operation.bytes);
  return true;
}

}  // namespace sluice
