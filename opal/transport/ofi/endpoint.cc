#include "opal/transport/ofi/endpoint.h"

#include "opal/transport/unregistered.h"

namespace sluice::ofi {
namespace {

struct OfiKey final : RemoteKey {
  explicit OfiKey(Key unpacked) : value(unpacked) {}
  Key value;
};

}  // namespace

std::unique_ptr<Region> Shared::try_to_register(Bytes memory, uint64_t access) {
  try {
    return device().register_region(memory, access);
  } catch (const Failure& failure) {
    if (!warned_.exchange(true)) runtime_.log(unregistered_warning(failure.what()));
    return nullptr;
  }
}

// Ranks of one host come here only if they cannot share memory, and the NIC then serves them alike.
LinkKind OfiEndpoint::link() const {
  return medium() == Traits::Medium::kRdma ? LinkKind::kRdma : LinkKind::kMessages;
}

void OfiEndpoint::probe() {
  const Clock::time_point now = Clock::now();
  if (now - probed_at_ < std::chrono::milliseconds(500) || !failure().empty()) return;
  probed_at_ = now;
  if (medium() != Traits::Medium::kTcp) return shared_.port().probe(peer_);
  const std::string reason = watches_.failure(shared_.device().address(), peer_.name);
  if (!reason.empty()) shared_.port().fail(peer_, reason);
}

void OfiEndpoint::note_death() { shared_.port().abandon(peer_, "it has died"); }

Outcome OfiEndpoint::send(const Outgoing& message, Completion& done) {
  const auto* region = static_cast<const Region*>(message.registration);
  return shared_.port().start(peer_, {.done = &done,
                                      .local = message.head,
                                      .payload = message.payload,
                                      .descriptor = region ? region->descriptor() : nullptr,
                                      .tag = {interface_, false}});
}

// Only TCP takes a payload without registering or copying it. A shorter one is cheaper to copy.
uint64_t OfiEndpoint::least_zero_copy() const {
  return shared_.zero_copy() && medium() == Traits::Medium::kTcp ? uint64_t{64} << 10 : kNoZeroCopy;
}

std::unique_ptr<RemoteKey> OfiEndpoint::unpack(Bytes key, AccessMethod method) {
  if (method != AccessMethod::kRdma || key.size() != sizeof(Key)) return nullptr;
  return std::make_unique<OfiKey>(load<Key>(key.data()));
}

Outcome OfiEndpoint::put(Bytes from, RemoteMemory into, Completion& done) {
  return copy(Work::Kind::kPut, from, into, done);
}

Outcome OfiEndpoint::get(std::span<std::byte> into, RemoteMemory from, Completion& done) {
  return copy(Work::Kind::kGet, into, from, done);
}

// Where the provider wants the local buffer registered, a short one is cheaper to stage.
Outcome OfiEndpoint::copy(Work::Kind kind, Bytes local, RemoteMemory remote, Completion& done) {
  const Key key = static_cast<const OfiKey*>(remote.key)->value;
  Work work{.kind = kind,
            .done = &done,
            .local = local,
            .key = key.key,
            .remote = remote.address - key.base};
  if (shared_.device().needs_descriptors() && local.size() > longest_whole_message()) {
    work.region = shared_.try_to_register(local, kind == Work::Kind::kPut ? FI_WRITE : FI_READ);
    if (!work.region) return Outcome::kFailed;
    work.descriptor = work.region->descriptor();
  }
  return shared_.port().start(peer_, std::move(work));
}

// Some providers have none, and a NIC's are not atomic with those of the target's CPUs.
Outcome OfiEndpoint::atomic(NativeAtomic& /*atomic*/, RemoteMemory /*cell*/, Completion& /*done*/) {
  return Outcome::kFailed;
}

Outcome OfiEndpoint::flush(Completion& done) {
  return shared_.port().start(peer_, {.kind = Work::Kind::kFlush, .done = &done});
}

}  // namespace sluice::ofi
