// One UCP worker.
#pragma once

#include "opal/transport/ucx/endpoint.h"

namespace sluice {

class UcxInterface final : public Interface {
 public:
  UcxInterface(Receiver& receiver, UcxConfig& config);
  ~UcxInterface() override;

  std::vector<std::byte> address() const override;
  Endpoint& connect(Bytes address, bool same_host) override;
  unsigned progress() override;
  bool wakes() const override { return wakes_; }
  int descriptor() const override { return descriptor_; }
  bool arm() override;

 private:
  std::vector<std::unique_ptr<UcxEndpoint>> endpoints_;  // outlive the worker, which calls them
  UcxHandle<ucp_worker, ucp_worker_destroy> worker_;
  UcxConfig& config_;
  bool wakes_;
  int descriptor_ = -1;
  bool arming_ = false;
};

}  // namespace sluice
