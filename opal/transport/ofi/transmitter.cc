#include "opal/transport/ofi/transmitter.h"

#include <rdma/fi_errno.h>
#include <rdma/fi_tagged.h>

#include <random>

namespace sluice::ofi {
namespace {

using Kind = Work::Kind;

constexpr size_t kStagingBytes = 2 << 20;
constexpr size_t kShares = 8;  // so many stopped peers take all posts, or all staging buffers

iovec part_of(Bytes bytes) { return {const_cast<std::byte*>(bytes.data()), bytes.size()}; }

// Copies `bytes` from that offset of the two parts, taken as one.
void gather(std::byte* into, const Work& work, uint64_t offset, uint64_t bytes) {
  for (const Bytes part : {work.local, work.payload}) {
    const uint64_t skipped = std::min<uint64_t>(offset, part.size());
    const Bytes taken = part.subspan(skipped, std::min(bytes, part.size() - skipped));
    if (!taken.empty()) std::memcpy(into, taken.data(), taken.size());
    into += taken.size();
    offset -= skipped;
    bytes -= taken.size();
  }
}

std::string reported(ssize_t error) { return "libfabric reports: " + error_text(error); }

}  // namespace

Transmitter::Transmitter(Device& device)
    : device_(device),
      buffers_(device, kStagingBytes / device.longest_message(), FI_SEND | FI_READ | FI_WRITE) {
  for (size_t i = 0; i < buffers_.count(); ++i) free_buffers_.push_back(buffers_[i]);
  std::random_device random;
  next_message_ = uint64_t{random()} << 32 | random();
}

Outcome Transmitter::start(Peer& peer, Work work) {
  if (!peer.failure.empty()) return Outcome::kFailed;
  const Kind kind = work.kind;
  if (kind == Kind::kFlush && peer.unlanded.empty()) return Outcome::kDone;

  Call& call = free_calls_.empty() ? calls_.emplace_back() : *free_calls_.pop();
  call.work = std::move(work);
  call.peer = &peer;
  call.offset = 0;
  call.abandoned = false;
  call.message = next_message_++;
  call.work.tag.fragment = kind == Kind::kSend && call.work.bytes() > device_.longest_message();
  if (kind != Kind::kFlush) {
    const ssize_t status = peer.waiting.empty() ? post(call) : -FI_EAGAIN;
    if (status == -FI_EAGAIN) {
      peer.waiting.add(call);
      blocked_.add(peer);
    } else if (status != 0) {
      // A put or get is refused so when its buffer cannot be pinned, and batches then serve it.
      if (kind == Kind::kSend) fail(peer, reported(status));
      recycle(call);
      return Outcome::kFailed;
    }
  }
  if (kind == Kind::kPut || kind == Kind::kFlush) peer.unlanded.add(call);
  return Outcome::kPending;
}

// Posts the present piece of a call that is in neither of its peer's queues.
ssize_t Transmitter::post(Call& call) {
  Peer& peer = *call.peer;
  const uint32_t most = device_.traits().most_posts;
  if (posts_ == most || peer.posts == most / kShares) return -FI_EAGAIN;
  const Work& work = call.work;
  if (needs_staging(call)) {
    if (free_buffers_.empty() || peer.staged == buffers_.count() / kShares) return -FI_EAGAIN;
    stage(call);
  } else {
    call.piece = std::min(work.bytes() - call.offset, device_.info().ep_attr->max_msg_size);
    call.parts = {part_of(work.local.subspan(call.offset, call.piece - work.payload.size())),
                  part_of(work.payload)};
    call.descriptors = {work.descriptor, nullptr};
  }
  if (const ssize_t status = hand_to_provider(call)) {
    unstage(call);
    return status;
  }
  peer.posted.add(call);
  ++peer.posts;
  ++posts_;
  return 0;
}

bool Transmitter::needs_staging(const Call& call) const {
  const Work& work = call.work;
  if (work.tag.fragment || work.bytes() == 0) return true;
  if (work.payload.empty()) return device_.needs_descriptors() && !work.descriptor;
  return device_.needs_descriptors() || device_.info().tx_attr->iov_limit < 2;
}

void Transmitter::stage(Call& call) {
  const Work& work = call.work;
  call.staging = free_buffers_.back();
  free_buffers_.pop_back();
  ++call.peer->staged;
  const size_t head = work.tag.fragment ? sizeof(FragmentHead) : 0;
  if (work.tag.fragment) {
    store(call.staging.data(), FragmentHead{call.message, static_cast<uint32_t>(work.bytes()),
                                            static_cast<uint32_t>(call.offset)});
  }
  call.piece = std::min(work.bytes() - call.offset, call.staging.size() - head);
  if (work.kind != Kind::kGet) gather(call.staging.data() + head, work, call.offset, call.piece);
  call.parts = {part_of(call.staging.first(head + call.piece))};
  call.descriptors = {buffers_.descriptor()};
}

void Transmitter::unstage(Call& call) {
  if (call.staging.empty()) return;
  free_buffers_.push_back(std::exchange(call.staging, {}));
  --call.peer->staged;
}

ssize_t Transmitter::hand_to_provider(Call& call) {
  const Work& work = call.work;
  Context* context = &call;
  if (work.kind == Kind::kSend) {
    const fi_msg_tagged message{call.parts.data(),
                                call.descriptors.data(),
                                call.parts[1].iov_len > 0 ? 2U : 1U,
                                call.peer->address,
                                work.tag.bits(),
                                0,
                                context,
                                0};
    return fi_tsendmsg(device_.endpoint(), &message, FI_COMPLETION);
  }
  call.remote = {work.remote + call.offset, call.piece, work.key};
  const fi_msg_rma copy{call.parts.data(),
                        call.descriptors.data(),
                        1,
                        call.peer->address,
                        &call.remote,
                        1,
                        context,
                        0};
  return work.kind == Kind::kPut
             ? fi_writemsg(device_.endpoint(), &copy, FI_COMPLETION | FI_DELIVERY_COMPLETE)
             : fi_readmsg(device_.endpoint(), &copy, FI_COMPLETION);
}

void Transmitter::complete(Call& call, int error) {
  Peer& peer = *call.peer;
  peer.posted.remove(call);
  --peer.posts;
  --posts_;
  if (call.work.kind == Kind::kGet && !call.staging.empty() && error == 0 && !call.abandoned) {
    std::memcpy(const_cast<std::byte*>(call.work.local.data()) + call.offset, call.staging.data(),
                call.piece);
  }
  unstage(call);
  if (call.abandoned) return recycle(call);
  if (error != 0) fail(peer, reported(error));
  call.offset += call.piece;
  const bool whole = call.offset == call.work.bytes();
  if (whole || !peer.failure.empty()) {
    end(call, whole && error == 0);
    return recycle(call);
  }
  peer.waiting.insert_after(nullptr, call);
  blocked_.add(peer);
}

void Transmitter::post_waiting() {
  for (Peer* next = blocked_.front(); next;) {
    Peer& peer = *std::exchange(next, decltype(blocked_)::next(*next));
    while (Call* call = peer.waiting.pop()) {
      const ssize_t status = post(*call);
      if (status == 0) continue;
      peer.waiting.insert_after(nullptr, *call);
      if (status != -FI_EAGAIN) fail(peer, reported(status));
      break;
    }
    if (peer.waiting.empty()) blocked_.remove(peer);
  }
}

void Transmitter::fail(Peer& peer, const std::string& reason) {
  if (peer.failure.empty()) peer.failure = reason;
  blocked_.remove(peer);
  while (Call* call = peer.waiting.pop()) {
    end(*call, false);
    recycle(*call);
  }
}

void Transmitter::abandon(Peer& peer, const std::string& reason) {
  fail(peer, reason);
  for (Call* call = peer.posted.front(); call; call = decltype(peer.posted)::next(*call)) {
    if (std::exchange(call->abandoned, true)) continue;
    std::unique_ptr<Region> still_used = std::move(call->work.region);
    end(*call, false);
    call->work.region = std::move(still_used);
  }
}

// The flushes that waited only for this call end with it.
void Transmitter::end(Call& call, bool succeeded) {
  Peer& peer = *call.peer;
  peer.ended->push_back({call.work.done, succeeded, std::move(call.work.region)});
  peer.unlanded.remove(call);
  while (!peer.unlanded.empty() && peer.unlanded.front()->work.kind == Kind::kFlush) {
    Call& flush = *peer.unlanded.pop();
    peer.ended->push_back({flush.work.done, peer.failure.empty(), nullptr});
    recycle(flush);
  }
}

void Transmitter::recycle(Call& call) {
  call.work.region.reset();
  free_calls_.insert_after(nullptr, call);
}

void Transmitter::deregister() {
  for (Call& call : calls_) call.work.region.reset();
  buffers_.deregister();
}

}  // namespace sluice::ofi
