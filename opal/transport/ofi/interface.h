// One worker's share of the rank's libfabric endpoint.
#pragma once

#include "opal/transport/ofi/endpoint.h"

namespace sluice::ofi {

class OfiInterface final : public Interface {
 public:
  OfiInterface(Shared& shared, Receiver& receiver)
      : shared_(shared), receiver_(receiver), number_(shared.port().add_interface()) {}
  OfiInterface(const OfiInterface&) = delete;
  ~OfiInterface() override { shared_.port().remove_interface(number_, news_); }

  std::vector<std::byte> address() const override;
  Endpoint& connect(Bytes address, bool same_host) override;
  unsigned progress() override;
  bool wakes() const override { return shared_.device().traits().wakes; }
  int descriptor() const override { return shared_.port().descriptor(); }
  bool arm() override { return shared_.port().arm(); }

 private:
  Shared& shared_;
  Receiver& receiver_;
  uint32_t number_;
  News news_;  // the next poll gives its messages' buffers back, so no reply waits for that
  Reassembly reassembly_;
  TcpWatches watches_;
  std::deque<OfiEndpoint> endpoints_;
};

}  // namespace sluice::ofi
