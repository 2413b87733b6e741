#include "opal/channel/courier.h"

namespace sluice {
namespace {

// All of the message but its loan.
Bytes own_bytes(const Message& message) {
  const std::byte* start = message.buffer.empty()
                               ? reinterpret_cast<const std::byte*>(&message.header)
                               : message.buffer.data();
  return {start, message.bytes - message.loan.size()};
}

// Only the pool of batches is offered, and those are kept until they are acknowledged. One that is
// abandoned instead can never be given back, so only a quarter of the pool is put at that risk.
// Where the origin's notes of fetches share the buffer, a copy is quicker.
bool may_stay_in_place(const Message& message) {
  const Pool* pool = message.pool;
  return message.header.kind == wire::Kind::kBatch && pool && pool->offered() &&
         pool->in_use() <= pool->capacity() / 4 && message.loan.empty() &&
         message.header.reply_bytes == 0;
}

}  // namespace

void Message::completed(bool succeeded) { courier->sent(*this, succeeded); }

void Courier::send(Message& message) {
  wire::Header& header = message.header;
  header.window = exposure_.terms.window;
  header.source = exposure_.rank;
  header.applied = receipt.applied;
  header.fault = receipt.fault;
  header.faults = receipt.faults;
  receipt.owed = receipt.fault_unsent = false;
  if (!message.buffer.empty()) store(message.buffer.data(), header);
  send_again(message);
}

Outcome Courier::hand_to_fabric(Message& message) {
  constexpr uint32_t kCopiedAnyway = 512;  // by the fabric, so registering would gain nothing
  Endpoint& to = endpoint();
  const Registration* registration =
      message.bytes > kCopiedAnyway && to.lane() == Lane::kHardware
          ? message.pool->registration(message.buffer, station_.fabric)
          : nullptr;
  const Bytes own = own_bytes(message);
  if (may_stay_in_place(message)) {
    if (const auto outcome = to.send_in_place(own, *message.pool->offered(), message)) {
      message.in_place = true;
      return *outcome;
    }
  }
  return message.loan.empty() ? to.send(own, registration, message)
                              : to.send_with_loan(own, message.loan, message);
}

void Courier::send_again(Message& message) {
  message.courier = this;
  const Outcome outcome = hand_to_fabric(message);
  lost_message_ |= outcome == Outcome::kFailed;
  if (outcome != Outcome::kPending) return;
  ++message.holders;
  loans_ += !message.loan.empty();
  ++station_.unfinished;
  sending_.fetch_add(1, std::memory_order_relaxed);
}

void Courier::send_notice(const wire::Header& header) {
  Message& message = station_.depot.make();
  message.header = header;
  send(message);
  station_.depot.release(message);
}

void Courier::send_loss() {
  send_notice({.sequence = exposure_.loss->rank,
               .kind = wire::Kind::kLoss,
               .flags = static_cast<wire::Flags>(exposure_.loss->kind)});
}

std::string Courier::failure(bool probe) {
  if (probe) endpoint().probe();
  const std::string reason = endpoint().failure();
  return reason.empty() && lost_message_ ? "a message could not be sent" : reason;
}

void Courier::sent(Message& message, bool succeeded) {
  lost_message_ |= !succeeded;
  loans_ -= !message.loan.empty();
  station_.depot.release(message);
  --station_.unfinished;
  sending_.fetch_sub(1, std::memory_order_release);
}

}  // namespace sluice
