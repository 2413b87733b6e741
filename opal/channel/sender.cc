#include "opal/channel/sender.h"

namespace sluice {
namespace {

// All of the message but its loan.
Bytes own_bytes(const Message& message) {
  const std::byte* start = message.buffer.empty()
                               ? reinterpret_cast<const std::byte*>(&message.header)
                               : message.buffer.data();
  return {start, message.bytes - message.payload.size()};
}

// Only the pool of batches is offered, and those are kept until they are acknowledged. One that is
// abandoned instead can never be given back, so only a quarter of the pool is put at that risk.
// Where the origin's notes of fetches share the buffer, a copy is quicker.
bool may_stay_in_place(const Message& message) {
  const Pool* pool = message.pool;
  return message.header.kind == wire::Kind::kBatch && pool && pool->shared() &&
         pool->in_use() <= pool->capacity() / 4 && message.payload.empty() &&
         message.header.reply_bytes == 0;
}

}  // namespace

void Message::completed(bool succeeded) { sender->sent(*this, succeeded); }

void Sender::send(Message& message) {
  wire::Header& header = message.header;
  header.window = state_.config.window;
  header.source = state_.rank;
  header.applied = ack.applied;
  header.fault = ack.fault;
  header.faults = ack.faults;
  ack.owed = ack.fault_unsent = false;
  if (!message.buffer.empty()) store(message.buffer.data(), header);
  send_again(message);
}

Outcome Sender::hand_to_transport(Message& message) {
  constexpr uint32_t kCopiedAnyway = 512;  // by the transport, so registering would gain nothing
  Endpoint& to = endpoint();
  const Registration* registration =
      message.bytes > kCopiedAnyway && to.link() == LinkKind::kRdma
          ? message.pool->registration(message.buffer, context_.transport)
          : nullptr;
  const Bytes own = own_bytes(message);
  if (may_stay_in_place(message)) {
    if (const auto outcome = to.send_in_place(own, *message.pool->shared(), message)) {
      message.in_place = true;
      return *outcome;
    }
  }
  return message.payload.empty() ? to.send(own, registration, message)
                              : to.send_zero_copy(own, message.payload, message);
}

void Sender::send_again(Message& message) {
  message.sender = this;
  const Outcome outcome = hand_to_transport(message);
  lost_message_ |= outcome == Outcome::kFailed;
  if (outcome != Outcome::kPending) return;
  ++message.holders;
  zero_copy_sends_ += !message.payload.empty();
  ++context_.unfinished;
  sending_.fetch_add(1, std::memory_order_relaxed);
}

void Sender::send_notice(const wire::Header& header) {
  Message& message = context_.pools.make();
  message.header = header;
  send(message);
  context_.pools.release(message);
}

void Sender::send_loss() {
  send_notice({.sequence = state_.loss->rank,
               .kind = wire::Kind::kLoss,
               .flags = static_cast<wire::Flags>(state_.loss->kind)});
}

std::string Sender::failure(bool probe) {
  if (probe) endpoint().probe();
  const std::string reason = endpoint().failure();
  return reason.empty() && lost_message_ ? "a message could not be sent" : reason;
}

void Sender::sent(Message& message, bool succeeded) {
  lost_message_ |= !succeeded;
  zero_copy_sends_ -= !message.payload.empty();
  context_.pools.release(message);
  --context_.unfinished;
  sending_.fetch_sub(1, std::memory_order_release);
}

}  // namespace sluice
