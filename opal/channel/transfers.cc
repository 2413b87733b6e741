#include "opal/channel/transfers.h"

#include <algorithm>

namespace sluice {

RemoteRegion Transfers::unpack(const RegionInfo& answer, size_t key_room, AccessMethod method,
                               uint64_t start) {
  if (answer.key_bytes > key_room && !std::exchange(context_.warned_of_keys, true)) {
    context_.runtime.log(
        text("warning: a remote key of ", answer.key_bytes, " bytes exceeds the ", key_room,
             " that a reply has room for, so batches serve instead of RDMA; "
             "raise osc_sluice_batch_bytes, or list fewer devices in UCX_NET_DEVICES"));
  }
  if (answer.key_bytes == 0 || answer.key_bytes > key_room) return {};
  return {sender_.endpoint().unpack(Bytes(answer.key).first(answer.key_bytes), method), start,
          answer.address, answer.bytes};
}

void Transfers::Transfer::completed(bool succeeded) {
  done = true;
  owner.failed_ |= !succeeded;
  --owner.context_.queues.unfinished;
  owner.context_.queues.due.add(owner.channel_);
}

void Transfers::begun(Outcome outcome) {
  ++started_;
  failed_ |= outcome == Outcome::kFailed;
  if (outcome == Outcome::kPending) {
    ++context_.queues.unfinished;
  } else {
    queue_.back().done = true;
    retire();
  }
}

bool Transfers::copy(Action action, std::span<std::byte> local, const RemoteRegion& region,
                     uint64_t offset) {
  Endpoint& endpoint = sender_.endpoint();
  Transfer& transfer = queue_.emplace_back(*this, region.key);
  const Outcome outcome = action == Action::kPut ? endpoint.put(local, region.at(offset), transfer)
                                                 : endpoint.get(local, region.at(offset), transfer);
  if (outcome == Outcome::kFailed) {
    queue_.pop_back();
    return false;
  }
  transfer.copies = true;
  unflushed_ |= action == Action::kPut;
  begun(outcome);
  return true;
}

void Transfers::keep_for_last(Message& batch) {
  if (queue_.empty()) {
    context_.pools.release(batch);
  } else {
    queue_.back().batch = &batch;
  }
}

void Transfers::atomic(const NativeAtomic& atomic, std::byte* result, const RemoteRegion& region,
                       uint64_t offset) {
  Transfer& transfer = queue_.emplace_back(*this, region.key);
  transfer.atomic = atomic;
  transfer.result = result;
  begun(sender_.endpoint().atomic(transfer.atomic, region.at(offset), transfer));
}

uint64_t Transfers::flush() {
  if (std::exchange(unflushed_, false)) {
    begun(sender_.endpoint().flush(queue_.emplace_back(*this, nullptr)));
  }
  return started_;
}

void Transfers::retire() {
  for (; !queue_.empty() && queue_.front().done; queue_.pop_front()) {
    const Transfer& transfer = queue_.front();
    if (transfer.batch) context_.pools.release(*transfer.batch);
    if (failed_) continue;
    // An atomic, or the flush that ends puts which a line of the read cache may have overtaken.
    if (!transfer.copies && state_.news) state_.news->note();
    if (transfer.result) {
      std::memcpy(transfer.result, &transfer.atomic.fetched,
                  packed_bytes(transfer.atomic.kind.element));
    }
    retired_.store(retired() + 1, std::memory_order_release);
  }
}

bool Transfers::copying() const {
  return std::ranges::any_of(queue_,
                             [](const Transfer& each) { return each.copies && !each.done; });
}

bool Transfers::drop_keys() {
  for (Transfer& transfer : queue_) transfer.key.reset();
  return queue_.empty();
}

}  // namespace sluice
