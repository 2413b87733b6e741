// The transports that a process has started so far.
#pragma once

#include "opal/transport/shm/transport.h"

namespace sluice {

// Each is added once, by one thread. Any thread may call the rest.
class Transports final : public Registrar {
 public:
  void add_shared_memory(std::unique_ptr<ShmTransport> transport) {
    shared_memory_ = transport.get();
    owned_[Medium::kSharedMemory] = std::move(transport);
  }
  void add_network(std::unique_ptr<Transport> transport) {
    network_ = transport.get();
    owned_[Medium::kNetwork] = std::move(transport);
  }

  // Null until it is added.
  ShmTransport* shared_memory() const { return shared_memory_; }
  Transport* network() const { return network_; }

  std::unique_ptr<Registration> register_memory(std::span<std::byte> memory,
                                                AccessMethod method) override {
    Transport* transport =
        method == AccessMethod::kSingleCopy && shared_memory() ? shared_memory() : network();
    return transport ? transport->register_memory(memory, method) : nullptr;
  }
  // These two are as in Transport, and concern only a network.
  void forget_unmapped() const {
    if (network()) network()->forget_unmapped();
  }
  Shortage shortage() const { return network() ? network()->shortage() : Shortage::kNone; }

 private:
  PerMedium<std::unique_ptr<Transport>> owned_{};
  std::atomic<ShmTransport*> shared_memory_{nullptr};
  std::atomic<Transport*> network_{nullptr};
};

}  // namespace sluice
