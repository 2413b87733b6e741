#include "opal/engine/batching.h"

#include <algorithm>

#include "opal/engine/pieces.h"
#include "opal/engine/wait.h"

namespace sluice {
namespace {

// An operation up to this size is never cut, so a flag or a small struct lands whole.
constexpr uint64_t kUncutBytes = 64;
// A piece's results fill whole blocks of one run and part of the next, or a pair's two members.
constexpr size_t kDeliveriesPerRecord = 3;
constexpr size_t kRecordHead = sizeof(wire::Group) + wire::kOffsetBytes + sizeof(wire::Stride);
constexpr size_t kFetchHead = kRecordHead + kDeliveriesPerRecord * wire::kLongestDelivery;
static_assert(sizeof(wire::Header) + kFetchHead + kUncutBytes <= Pool::kSmallest);
static_assert(kUncutBytes >= 2 * kLargestElement);

size_t head_bytes(OpKind kind) { return kind.fetches() ? kFetchHead : kRecordHead; }

Need need_for(OpKind kind, uint64_t left) {
  const uint64_t least = std::min(left, kUncutBytes);
  return {head_bytes(kind) + kind.operand_bytes(least), head_bytes(kind) + kind.operand_bytes(left),
          kind.fetches() ? least : 0};
}

// Returns whether the operands were sent without a copy.
bool append_piece(Channel& channel, const Operation& operation, Pieces& pieces, wire::Form form) {
  wire::Writer& writer = channel.outbox().writer();
  const OpKind kind = operation.kind;
  uint64_t most = pieces.left();
  if (kind.has_operand()) most = std::min<uint64_t>(most, writer.room() - head_bytes(kind));
  if (kind.fetches()) {
    const uint64_t in_one_run =
        std::max<uint64_t>(pieces.results().peek().bytes(), pieces.element_bytes());
    most = std::min({most, in_one_run, uint64_t{writer.reply_room()}});
  }
  const bool contiguous = !kind.fetches() && !operation.operand_shape.layout;
  const Run run = pieces.next(most);
  std::byte* const operands = writer.add(kind, run, form);
  if (run.bytes() < operation.bytes) writer.note_piece();
  if (contiguous && channel.outbox().may_zero_copy(run.bytes())) {
    // The acknowledgement frees the application's buffer, and spares a flush its own message.
    channel.batcher().seal(pieces.left() == 0 ? wire::kWantAck : 0,
                           pieces.skip_operands(run.bytes()));
    return true;
  }
  pieces.gather_operands(operands, run.bytes());
  for (uint64_t unplaced = kind.fetches() ? run.bytes() : 0; unplaced > 0;) {
    const Run delivery = pieces.results().take(unplaced);
    writer.expect(operation.results, delivery);
    unplaced -= delivery.bytes();
  }
  return false;
}

bool append_pieces(Window& window, Channel& channel, const Operation& operation, wire::Form form) {
  Pieces pieces(operation);
  Need need = need_for(operation.kind, pieces.left());
  for (bool zero_copy = false;;) {
    {
      const auto lock = await_room(window, channel, need);
      do {
        zero_copy |= append_piece(channel, operation, pieces, form);
        if (pieces.left() == 0) {
          channel.outbox().count_operation();
          return zero_copy;
        }
        need = need_for(operation.kind, pieces.left());
      } while (channel.outbox().has_room(need));
    }
    // Earlier chunks move on, and replies come in, while the next is copied.
    window.process().workers.poll();
  }
}

void append_checks(Window& window, Channel& channel, const Operation& operation) {
  wire::Writer& writer = channel.outbox().writer();
  wire::Form form = wire::Form::kFirstCheck;
  for (Pieces pieces(operation); pieces.left() > 0;) {
    const auto lock = await_room(window, channel, {kRecordHead, kRecordHead, 0});
    while (pieces.left() > 0 && writer.room() >= kRecordHead) {
      writer.add(operation.kind, pieces.next(wire::kLongestCheck),
                 std::exchange(form, wire::Form::kCheck));
    }
  }
}

class TurnToCheck {
 public:
  TurnToCheck(Window& window, Channel& channel) : channel_(channel) {
    wait_until(window, {Counter::kCreditWaitNs, channel.peer(), "another thread's operation"}, [&] {
      return !channel.batcher().checking().exchange(true, std::memory_order_acquire);
    });
  }
  TurnToCheck(const TurnToCheck&) = delete;
  ~TurnToCheck() { channel_.batcher().checking().store(false, std::memory_order_release); }

 private:
  Channel& channel_;
};

}  // namespace

std::unique_lock<Mutex> await_room(Window& window, Channel& channel, Need need) {
  std::unique_lock lock(channel.mutex(), std::defer_lock);
  std::optional<Nanos> short_since;
  wait_until(window, {Counter::kCreditWaitNs, channel.peer(), "a credit or a buffer", true}, [&] {
    lock.lock();
    bool ready = false;
    try {
      const Outbox::Room room = channel.batcher().make_room(need);
      if (room == Outbox::Room::kNoBuffer) {
        if (!short_since) short_since = window.process().runtime.now();
        window.process().workers[channel.worker_index()].reclaim();
      }
      ready = room == Outbox::Room::kReady;
    } catch (const std::exception&) {
      // The operation may be half issued, and its target would never get the rest.
      window.state().loss.note(
          {window.rank(), Loss::Kind::kFailedItself, current_failure().what()});
    }
    if (!ready) lock.unlock();
    return ready;
  });
  if (short_since)
    window.timer(Counter::kBufferWaitNs)
        .add_concurrently(window.process().runtime.now() - *short_since);
  return lock;
}

bool append_in_batches(Window& window, Channel& channel, const Operation& operation) {
  if (operation.contiguous() && operation.bytes <= kUncutBytes) {
    const auto lock = await_room(window, channel, need_for(operation.kind, operation.bytes));
    channel.outbox().writer().append(operation.kind, operation.offset, operation.operands,
                                     operation.results, operation.bytes);
    return false;
  }
  if (!window.dynamic() || !operation.kind.has_operand()) {
    return append_pieces(window, channel, operation, wire::Form::kStrided);
  }
  const TurnToCheck turn(window, channel);
  append_checks(window, channel, operation);
  return append_pieces(window, channel, operation, wire::Form::kChecked);
}

}  // namespace sluice
