#include "opal/channel/relay.h"

#include <mutex>
#include "opal/wire/reader.h"

namespace sluice {

Relay::Relay(WorkerContext& context, WindowState& state, const wire::Header& header, Bytes body,
             bool check_failed)
    : context_(context),
      state_(state),
      batch_(std::make_shared<wire::SortedBatch>(body, header.reply_bytes, state.local.size())),
      left_(batch_->parts()),
      phase_(header.phase),
      check_failed_(check_failed) {
  context_.pools.begin_sorting(batch_->bytes());
  ++state_.relays;
}

Relay::~Relay() {
  context_.pools.end_sorting(batch_->bytes());
  --state_.relays;
}

// The lock's holder may be stopped, or dead. That must not block the worker.
void Relay::apply_part(Part& part, const LocalRank& target, bool spin) {
  Mutex& atomicity = target.control->atomicity;
  if (spin ? !atomicity.try_lock_spinning() : atomicity.busy() || !atomicity.try_lock()) return;
  const std::lock_guard guard(atomicity, std::adopt_lock);
  Regions mapped = Regions::of_local_peer(target.memory);
  wire::ReaderState reader{check_failed_, {}};
  const wire::Fault fault =
      wire::apply_batch(part.body(), target.rank == state_.rank ? state_.regions : mapped,
                        part.reply.first(part.reply.size() - sizeof(wire::Status)), reader);
  store(&part.reply.back(), wire::Status{true, reader.check_failed, fault});
}

// Other partners are at the same ranks, so those that are free come first.
bool Relay::apply() {
  for (const bool spin : {false, true}) {
    if (spin && std::exchange(spun_, true)) break;
    for (Part& part : left_) {
      const LocalRank& target = state_.local[part.place];
      if (target.control && !part.status().applied) apply_part(part, target, spin);
    }
  }
  while (!left_.empty() && left_.front().status().applied) left_ = left_.subspan(1);
  return left_.empty();
}

void Relay::forward() {
  if (std::exchange(all_forwarded_, true)) return;
  for (Part& part : left_) {
    const LocalRank& target = state_.local[part.place];
    if (target.control || part.forwarded) continue;
    Message& batch = context_.pools.make();
    batch.header.phase = phase_;
    batch.header.reply_bytes = part.reply.size();
    batch.header.flags = wire::kWantAck | (check_failed_ ? wire::kCheckFailed : 0);
    batch.buffer = part.message;
    batch.bytes = part.message.size();
    batch.deliveries = std::as_bytes(std::span(&part.delivery, 1));
    batch.owner = batch_;
    part.forwarded = state_.forwarder->forward(context_.index, target.rank, batch);
    if (!part.forwarded) context_.pools.release(batch);
    all_forwarded_ &= part.forwarded;
  }
}

Relay::Outcome Relay::finish(std::span<std::byte> reply) {
  batch_->merge(reply);
  const Part* checked = batch_->last_checked();
  Outcome outcome{.check_failed = checked ? checked->status().check_failed : check_failed_};
  if (batch_->malformed()) outcome.fault = wire::Fault::kMalformed;
  for (const Part& part : batch_->parts()) {
    if (outcome.fault != wire::Fault::kNone) break;
    outcome.fault = part.status().fault;
    outcome.refuser = part.place;
  }
  return outcome;
}

}  // namespace sluice
