#include "opal/channel/rdma.h"

namespace sluice {

bool Rdma::start_copy(const Copy& copy, const RemoteRegion& region) {
  if (!region.covers(copy.offset, copy.local.size()) ||
      !transfers_.copy(copy.action, copy.local, region, copy.offset))
    return false;
  count(copy.local.size(), copy.first);
  return true;
}

void Rdma::start_atomic(const NativeAtomic& atomic, std::byte* result, const RemoteRegion& region,
                        uint64_t offset) {
  batcher_.set_active(true);
  transfers_.atomic(atomic, result, region, offset);
}

void Rdma::count(uint64_t bytes, uint64_t operations) {
  batcher_.set_active(true);
  operations_.add(operations);
  bytes_.add(bytes);
}

void Rdma::start_lone_copy(const wire::Writer::Lone& lone) {
  // The owner registers its whole window for a key, which a few lone copies are not worth.
  constexpr uint32_t kLoneCopiesWithoutKey = 8;
  if (!outbox_.granted()) return;
  if (static_key_due()) {
    if (++lone_copies_ >= kLoneCopiesWithoutKey &&
        outbox_.has_room(keys_.need(AccessMethod::kRdma)))
      keys_.ask_for_static_key(AccessMethod::kRdma);
    return;
  }
  const RemoteRegion* region = keys_.static_region();
  if (region && start_copy({lone.kind.action, lone.local(), lone.offset}, *region))
    transfers_.keep_for_last(outbox_.withdraw());
}

bool Rdma::defer_copy(const Copy& copy) {
  if (!keys_.static_key_asked()) return false;
  deferred_.push_back(copy);
  copies_deferred_.add(1);
  batcher_.request_grant();
  return true;
}

void Rdma::end_deferral() {
  deferred_.pop_front();
  copies_started_.store(copies_started() + 1, std::memory_order_release);
}

void Rdma::start_deferred_copies() {
  while (!deferred_.empty() && !channel_.refused_link.listed && outbox_.granted()) {
    const RemoteRegion* region = keys_.static_region();
    if (!region) return;
    start_copy(deferred_.front(), *region) ? end_deferral() : context_.queues.refused.add(channel_);
  }
}

bool Rdma::append_refused_copy() {
  constexpr size_t kHead = sizeof(wire::Group) + wire::kOffsetBytes + sizeof(wire::Delivery);
  constexpr size_t kLeast = 64;  // so a short copy is not cut
  wire::Writer& writer = outbox_.writer();
  Copy& copy = deferred_.front();
  const OpKind kind{copy.action};
  while (!copy.local.empty()) {
    const size_t least = std::min(copy.local.size(), kLeast);
    const Outbox::Room room = batcher_.make_room({kHead + kind.operand_bytes(least),
                                                  kHead + kind.operand_bytes(copy.local.size()),
                                                  kind.fetches() ? least : 0});
    if (room != Outbox::Room::kReady) return room != Outbox::Room::kNoBuffer;
    const size_t bytes =
        std::min(copy.local.size(), kind.fetches() ? writer.reply_room() : writer.room() - kHead);
    writer.append(kind, copy.offset, copy.local.data(), copy.local.data(), bytes);
    batcher_.seal(0);
    copy.offset += bytes;
    copy.local = copy.local.subspan(bytes);
  }
  context_.queues.refused.remove(channel_);
  end_deferral();
  context_.queues.due.add(channel_);
  return true;
}

void Rdma::abandon() {
  transfers_.abandon();
  keys_.abandon();
  deferred_.clear();
  context_.queues.refused.remove(channel_);
}

}  // namespace sluice
