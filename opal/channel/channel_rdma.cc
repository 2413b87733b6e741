// The one-sided half of a channel: keys, and starting transfers.
#include "opal/channel/channel.h"

namespace sluice {

bool Channel::start_copy(const Copy& copy, const RemoteRegion& region) {
  if (!region.covers(copy.offset, copy.local.size()) ||
      !transfers_.copy(copy.action, copy.local, region, copy.offset))
    return false;
  count_one_sided(copy.local.size(), copy.first);
  return true;
}

void Channel::start_atomic(const NativeAtomic& atomic, std::byte* result,
                           const RemoteRegion& region, uint64_t offset) {
  set_active(true);
  transfers_.atomic(atomic, result, region, offset);
}

void Channel::count_one_sided(uint64_t bytes, uint64_t operations) {
  set_active(true);
  one_sided_operations_.add(operations);
  one_sided_bytes_.add(bytes);
}

size_t Channel::key_room(AccessMethod method) const {
  constexpr size_t kSingleCopyKey = 40;
  const size_t most = method == AccessMethod::kRdma ? sizeof RegionInfo::key : kSingleCopyKey;
  return std::min(most, outbox_.reply_limit() - RegionInfo::kHeadBytes);
}

Need Channel::key_need(AccessMethod method) const {
  constexpr size_t kRecord = sizeof(wire::Group) + wire::kOffsetBytes + sizeof(wire::Delivery);
  return {kRecord, kRecord, RegionInfo::kHeadBytes + key_room(method)};
}

void Channel::ask_for_key(AccessMethod method, uint64_t offset, RegionInfo& answer) {
  const wire::Form form =
      method == AccessMethod::kRdma ? wire::Form::kRdmaKey : wire::Form::kSingleCopyKey;
  writer().ask_for_key(form, offset,
                       {reinterpret_cast<std::byte*>(&answer), key_need(method).least_reply});
}

RemoteRegion Channel::unpack(const RegionInfo& answer, AccessMethod method, uint64_t start) {
  return transfers_.unpack(answer, key_room(method), method, start);
}

bool Channel::static_key_due() {
  if (region() && !region_->key && !broken_ && deferred_.empty() && key_backoff_.due())
    region_.reset();
  return !key_request_ && !region_;
}

void Channel::ask_for_static_key(AccessMethod method) {
  if (key_request_ || region_) return;
  key_request_ = std::make_unique<KeyRequest>(KeyRequest{{}, method, outbox_.sealed() + 1});
  ask_for_key(method, 0, key_request_->answer);
  seal(wire::kWantAck);
}

const RemoteRegion* Channel::region() {
  if (key_request_ && at_least(outbox_.retired(), key_request_->sequence)) {
    const auto request = std::move(key_request_);
    region_ = unpack(request->answer, request->method, 0);
  }
  return region_ ? &*region_ : nullptr;
}

// Sends the open batch's one put or get by RDMA instead, which spares the owner's CPU and a reply.
// Returns whether the batch is gone.
bool Channel::send_lone_copy() {
  // The owner registers its whole window for a key, which a few lone copies are not worth.
  constexpr uint32_t kLoneCopiesWithoutKey = 8;
  if (!lone_by_rdma_ || !outbox_.granted()) return false;
  const auto copy = lone();
  if (!copy || copy->kind.atomic()) return false;
  if (static_key_due()) {
    const Need need = key_need(AccessMethod::kRdma);
    const bool asks = ++lone_copies_ >= kLoneCopiesWithoutKey && writer().room() >= need.least &&
                      writer().reply_room() >= need.least_reply;
    if (asks) ask_for_static_key(AccessMethod::kRdma);
    return asks;
  }
  if (!region() || !start_copy({copy->kind.action, copy->local(), copy->offset}, *region_))
    return false;
  transfers_.keep_for_last(outbox_.withdraw());
  return true;
}

bool Channel::defer_copy(const Copy& copy) {
  if (!key_request_ && !region_) return false;
  deferred_.push_back(copy);
  copies_deferred_.add(1);
  request_grant();
  return true;
}

void Channel::end_deferral() {
  deferred_.pop_front();
  const uint64_t started = copies_started() + 1;
  for (PendingRequest& waiting : requests_) {
    if (waiting.after_copy != started) continue;
    // The open batch is not the request's, unless it was when the request was made.
    const uint32_t last = outbox_.last_sealed_with_user_buffer();
    if (at_least(last, waiting.ticket.sequence)) waiting.ticket.sequence = last;
    waiting.ticket.transfer = transfers_.started();
  }
  copies_started_.store(started, std::memory_order_release);
}

void Channel::start_deferred_copies() {
  while (!deferred_.empty() && !refused_link.listed && outbox_.granted() && region()) {
    if (start_copy(deferred_.front(), *region_)) {
      end_deferral();
    } else {
      context_.queues.refused.add(*this);
    }
  }
}

bool Channel::append_refused_copy() {
  constexpr size_t kHead = sizeof(wire::Group) + wire::kOffsetBytes + sizeof(wire::Delivery);
  constexpr size_t kLeast = 64;  // so a short copy is not cut
  Copy& copy = deferred_.front();
  const OpKind kind{copy.action};
  while (!copy.local.empty()) {
    const size_t least = std::min(copy.local.size(), kLeast);
    const Outbox::Room room =
        make_room({kHead + kind.operand_bytes(least), kHead + kind.operand_bytes(copy.local.size()),
                   kind.fetches() ? least : 0});
    if (room != Outbox::Room::kReady) return room != Outbox::Room::kNoBuffer;
    const size_t bytes = std::min(copy.local.size(),
                                  kind.fetches() ? writer().reply_room() : writer().room() - kHead);
    writer().append(kind, copy.offset, copy.local.data(), copy.local.data(), bytes);
    seal(0);
    copy.offset += bytes;
    copy.local = copy.local.subspan(bytes);
  }
  context_.queues.refused.remove(*this);
  end_deferral();
  context_.queues.due.add(*this);
  return true;
}

}  // namespace sluice
