// One interface's way to one peer. Many of these share the rank's one libfabric endpoint.
#pragma once

#include <chrono>

#include "opal/base/runtime.h"
#include "opal/transport/ofi/port.h"
#include "opal/transport/ofi/tcp_watch.h"

namespace sluice::ofi {

// What all interfaces and endpoints of a transport share.
class Shared {
 public:
  Shared(Runtime& runtime, std::unique_ptr<Port> port, bool zero_copy)
      : runtime_(runtime), port_(std::move(port)), zero_copy_(zero_copy) {}

  Port& port() { return *port_; }
  Device& device() { return port_->device(); }
  bool zero_copy() const { return zero_copy_; }
  // Null if the memory cannot be registered, which is logged the first time.
  std::unique_ptr<Region> try_to_register(Bytes memory, uint64_t access);

 private:
  Runtime& runtime_;
  std::unique_ptr<Port> port_;
  bool zero_copy_;
  std::atomic<bool> warned_{false};
};

class OfiEndpoint final : public Endpoint {
 public:
  using Clock = std::chrono::steady_clock;

  // `interface` is the number of the peer's.
  OfiEndpoint(Shared& shared, TcpWatches& watches, Peer& peer, uint32_t interface)
      : shared_(shared), watches_(watches), peer_(peer), interface_(interface) {}

  LinkKind link() const override;
  std::string transports() const override { return shared_.device().name(); }
  std::string failure() const override { return shared_.port().failure(peer_); }
  void probe() override;
  void note_death() override;

  Outcome send(const Outgoing& message, Completion& done) override;
  uint32_t longest_whole_message() const override { return shared_.device().longest_message(); }
  uint64_t least_zero_copy() const override;
  std::unique_ptr<RemoteKey> unpack(Bytes key, AccessMethod method) override;
  Outcome put(Bytes from, RemoteMemory into, Completion& done) override;
  Outcome get(std::span<std::byte> into, RemoteMemory from, Completion& done) override;
  Outcome atomic(NativeAtomic& atomic, RemoteMemory cell, Completion& done) override;
  Outcome flush(Completion& done) override;

 private:
  Outcome copy(Work::Kind kind, Bytes local, RemoteMemory remote, Completion& done);
  Traits::Medium medium() const { return shared_.device().traits().medium; }

  Shared& shared_;
  TcpWatches& watches_;
  Peer& peer_;
  uint32_t interface_;
  Clock::time_point probed_at_;
};

}  // namespace sluice::ofi
