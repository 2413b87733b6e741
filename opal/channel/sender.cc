#include "opal/channel/sender.h"

namespace sluice {
namespace {

// All of the message but its payload.
Bytes own_bytes(const Message& message) {
  const std::byte* start = message.buffer.empty()
                               ? reinterpret_cast<const std::byte*>(&message.header)
                               : message.buffer.data();
  return {start, message.bytes - message.payload.size()};
}

}  // namespace

void Message::completed(bool succeeded) { sender->sent(*this, succeeded); }

void Sender::send(Message& message) {
  wire::Header& header = message.header;
  header.window = state_.config.window;
  header.source = state_.rank;
  header.channel = kind_;
  header.refuser = ack.refuser;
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
  Outgoing outgoing{own_bytes(message), message.payload};
  if (!message.pool) return to.send(outgoing, message);
  if (message.bytes > kCopiedAnyway && to.link() == LinkKind::kRdma) {
    const auto& slab = message.pool->registration(message.buffer);
    if (!slab->done()) context_.queues.register_later(slab);
    outgoing.registration = slab->get();
  }
  return to.send(outgoing, message);
}

void Sender::send_again(Message& message) {
  SLUICE_ASSERT(context_.mutex.held_here() && message.holders > 0);
  message.sender = this;
  const Outcome outcome = hand_to_transport(message);
  lost_message_ |= outcome == Outcome::kFailed;
  if (outcome != Outcome::kPending) return;
  ++message.holders;
  zero_copy_sends_ += !message.payload.empty();
  ++context_.queues.unfinished;
  sending_.fetch_add(1, std::memory_order_relaxed);
}

void Sender::send_notice(const wire::Header& header) {
  Message& message = context_.pools.make();
  message.header = header;
  send(message);
  context_.pools.release(message);
}

void Sender::send_loss() {
  send_notice(wire::Header{.sequence = state_.loss->rank,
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
  --context_.queues.unfinished;
  sending_.fetch_sub(1, std::memory_order_release);
}

}  // namespace sluice
