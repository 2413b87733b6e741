#include "opal/channel/remote_keys.h"

namespace sluice {

size_t RemoteKeys::key_room(AccessMethod method) const {
  constexpr size_t kSingleCopyKey = 40;
  const size_t most = method == AccessMethod::kRdma ? sizeof RegionInfo::key : kSingleCopyKey;
  return std::min(most, outbox_.reply_limit() - RegionInfo::kHeadBytes);
}

Need RemoteKeys::need(AccessMethod method) const {
  constexpr size_t kRecord = sizeof(wire::Group) + wire::kOffsetBytes + sizeof(wire::Delivery);
  return {kRecord, kRecord, RegionInfo::kHeadBytes + key_room(method)};
}

void RemoteKeys::ask(AccessMethod method, uint64_t offset, RegionInfo& answer) {
  const wire::Form form =
      method == AccessMethod::kRdma ? wire::Form::kRdmaKey : wire::Form::kSingleCopyKey;
  outbox_.writer().ask(form, offset,
                       {reinterpret_cast<std::byte*>(&answer), need(method).least_reply});
}

RemoteRegion RemoteKeys::unpack(const RegionInfo& answer, AccessMethod method, uint64_t start) {
  return transfers_.unpack(answer, key_room(method), method, start);
}

bool RemoteKeys::static_key_due() {
  if (static_region() && !region_->key && !batcher_.stopped() && backoff_.due()) region_.reset();
  return !static_key_asked();
}

void RemoteKeys::ask_for_static_key(AccessMethod method) {
  if (static_key_asked()) return;
  request_ = std::make_unique<KeyRequest>(KeyRequest{{}, method, outbox_.sealed() + 1});
  ask(method, 0, request_->answer);
  batcher_.seal(wire::kWantAck);
}

const RemoteRegion* RemoteKeys::static_region() {
  if (request_ && at_least(outbox_.retired(), request_->sequence)) {
    const auto request = std::move(request_);
    region_ = unpack(request->answer, request->method, 0);
  }
  return region_ ? &*region_ : nullptr;
}

void RemoteKeys::abandon() {
  request_.reset();
  region_ = RemoteRegion{};
}

}  // namespace sluice
