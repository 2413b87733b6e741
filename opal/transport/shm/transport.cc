#include "opal/transport/shm/transport.h"

#include <list>
#include "opal/transport/shm/mailbox.h"
#include "opal/transport/shm/single_copy.h"

namespace sluice {
namespace {

// An operator who keeps UCX out of shared memory means the mailboxes too.
bool uses_shared_memory(const Endpoint& endpoint) {
  const std::string names = endpoint.transports();
  return names.find("posix/") != std::string::npos || names.find("sysv/") != std::string::npos;
}

class ShmEndpoint final : public Endpoint {
 public:
  ShmEndpoint(Endpoint& network, SegmentHandle mailboxes)
      : network_(network), mail_(uses_shared_memory(network) ? mailboxes : SegmentHandle{}) {}

  Outcome send(const Outgoing& message, Completion& done) override {
    const auto posted = message.payload.empty() ? mail_.post(message.head, message.shared)
                                                : MailSender::Posted::kNo;
    if (posted == MailSender::Posted::kYes) return Outcome::kDone;
    // A receiver sleeps on the network's descriptor, so an empty message there wakes it.
    return network_.send(posted == MailSender::Posted::kNo ? message : Outgoing{}, done);
  }
  std::unique_ptr<RemoteKey> unpack(Bytes key, AccessMethod method) override {
    return method == AccessMethod::kSingleCopy ? unpack_single_copy_key(key)
                                               : network_.unpack(key, method);
  }

  LinkKind link() const override { return LinkKind::kSameHost; }
  std::string transports() const override { return network_.transports(); }
  std::string failure() const override { return network_.failure(); }
  void probe() override { network_.probe(); }
  uint64_t least_zero_copy() const override { return network_.least_zero_copy(); }
  Outcome put(Bytes from, RemoteMemory into, Completion& done) override {
    return network_.put(from, into, done);
  }
  Outcome get(std::span<std::byte> into, RemoteMemory from, Completion& done) override {
    return network_.get(into, from, done);
  }
  Outcome atomic(NativeAtomic& atomic, RemoteMemory cell, Completion& done) override {
    return network_.atomic(atomic, cell, done);
  }
  Outcome flush(Completion& done) override { return network_.flush(done); }

 private:
  Endpoint& network_;
  MailSender mail_;
};

class ShmInterface final : public Interface {
 public:
  ShmInterface(Transport& network, Receiver& receiver, bool has_local_peers)
      : network_(network.open_interface(receiver)), receiver_(receiver), mail_(has_local_peers) {}

  // The handle of the mailboxes, and then the network's address.
  std::vector<std::byte> address() const override {
    std::vector<std::byte> packed = network_->address();
    packed.insert(packed.begin(), sizeof(SegmentHandle), std::byte{});
    store(packed.data(), mail_.handle());
    return packed;
  }
  Endpoint& connect(Bytes address, bool same_host) override {
    Endpoint& endpoint = network_->connect(address.subspan(sizeof(SegmentHandle)), same_host);
    if (!same_host) return endpoint;
    return endpoints_.emplace_back(endpoint, load<SegmentHandle>(address.data()));
  }
  unsigned progress() override {
    const unsigned events = network_->progress();
    return events + mail_.collect(receiver_);
  }
  int descriptor() const override { return network_->descriptor(); }
  bool arm() override { return mail_.fall_asleep() && network_->arm(); }

 private:
  std::unique_ptr<Interface> network_;
  Receiver& receiver_;
  MailReceiver mail_;
  std::list<ShmEndpoint> endpoints_;
};

class ShmTransport final : public Transport {
 public:
  ShmTransport(std::unique_ptr<Transport> network, bool has_local_peers)
      : network_(std::move(network)), has_local_peers_(has_local_peers) {}

  std::unique_ptr<Interface> open_interface(Receiver& receiver) override {
    return std::make_unique<ShmInterface>(*network_, receiver, has_local_peers_);
  }
  std::unique_ptr<Registration> register_memory(std::span<std::byte> memory,
                                                AccessMethod method) override {
    return method == AccessMethod::kSingleCopy ? register_for_single_copy()
                                               : network_->register_memory(memory, method);
  }
  void forget_unmapped() override { network_->forget_unmapped(); }
  Shortage shortage() const override { return network_->shortage(); }

 private:
  std::unique_ptr<Transport> network_;
  bool has_local_peers_;
};

}  // namespace

std::unique_ptr<Transport> add_shared_memory(std::unique_ptr<Transport> network,
                                             bool has_local_peers) {
  return std::make_unique<ShmTransport>(std::move(network), has_local_peers);
}

}  // namespace sluice
