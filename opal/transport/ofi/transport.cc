#include "opal/transport/ofi/transport.h"

#include "opal/transport/ofi/interface.h"

namespace sluice {
namespace {

class OfiTransport final : public Transport {
 public:
  OfiTransport(Runtime& runtime, const NetworkPlan& plan)
      : shared_(runtime, std::move(ofi::find_offers().front()), plan.zero_copy) {}

  std::unique_ptr<Interface> open_interface(Receiver& receiver) override {
    return std::make_unique<ofi::OfiInterface>(shared_, receiver);
  }

  // The memory is a window's, or holds batches.
  std::unique_ptr<Registration> register_memory(std::span<std::byte> memory,
                                                AccessMethod method) override {
    if (method != AccessMethod::kRdma || memory.empty()) return nullptr;
    return shared_.try_to_register(memory, FI_SEND | FI_REMOTE_READ | FI_REMOTE_WRITE);
  }

 private:
  ofi::Shared shared_;
};

}  // namespace

std::vector<std::string> list_ofi_devices() {
  std::vector<std::string> names;
  for (const ofi::Offer& offer : ofi::find_offers()) names.push_back(offer.name());
  return names;
}

std::unique_ptr<Transport> open_ofi_transport(Runtime& runtime, const NetworkPlan& plan) {
  return std::make_unique<OfiTransport>(runtime, plan);
}

decltype(&list_ofi_devices) const sluice_list_ofi_devices = list_ofi_devices;
decltype(&open_ofi_transport) const sluice_open_ofi_transport = open_ofi_transport;

}  // namespace sluice
