#include "opal/transport/ofi/transport.h"

#include "opal/transport/ofi/interface.h"

namespace sluice {
namespace {

// A fast NIC may have no context left for a rank, or refuse it. That must be known while the window
// can still go to the MPI, so listing the devices opens such a one, and keeps it for the transport.
class Reservation {
 public:
  static Reservation& get() {
    // Never destroyed: libfabric may be gone by then.
    static auto* const reservation = new Reservation;
    return *reservation;
  }

  void make(ofi::Offer offer) {
    const std::lock_guard guard(mutex_);
    if (!port_) port_ = std::make_unique<ofi::Port>(std::move(offer));
  }
  std::unique_ptr<ofi::Port> take_or_open() {
    const std::lock_guard guard(mutex_);
    if (port_) return std::move(port_);
    return std::make_unique<ofi::Port>(std::move(ofi::find_offers().front()));
  }

 private:
  std::mutex mutex_;
  std::unique_ptr<ofi::Port> port_;
};

class OfiTransport final : public Transport {
 public:
  OfiTransport(Runtime& runtime, const NetworkPlan& plan)
      : shared_(runtime, Reservation::get().take_or_open(), plan.zero_copy) {
    const ofi::Device& device = shared_.device();
    if (device.traits().medium == ofi::Traits::Medium::kTcp) listener_.emplace(device.address());
  }

  std::unique_ptr<Interface> open_interface(Receiver& receiver) override {
    return std::make_unique<ofi::OfiInterface>(shared_, receiver);
  }

  // The memory is a window's, or holds batches.
  std::unique_ptr<Registration> register_memory(std::span<std::byte> memory,
                                                AccessMethod method) override {
    if (method != AccessMethod::kRdma || memory.empty()) return nullptr;
    return shared_.try_to_register(memory, FI_SEND | FI_REMOTE_READ | FI_REMOTE_WRITE);
  }

  bool has_atomics() const override { return false; }
  Shortage shortage() const override {
    return listener_ && listener_->cannot_accept() ? Shortage::kDescriptors : Shortage::kNone;
  }

 private:
  ofi::Shared shared_;
  std::optional<ofi::TcpListener> listener_;
};

}  // namespace

std::vector<std::string> list_ofi_devices() {
  std::vector<std::string> names;
  std::vector<ofi::Offer> offers = ofi::find_offers();
  std::ranges::transform(offers, std::back_inserter(names), &ofi::Offer::name);
  if (!offers.front().traits.over_sockets()) Reservation::get().make(std::move(offers.front()));
  return names;
}

std::unique_ptr<Transport> open_ofi_transport(Runtime& runtime, const NetworkPlan& plan) {
  return std::make_unique<OfiTransport>(runtime, plan);
}

decltype(&list_ofi_devices) const sluice_list_ofi_devices = list_ofi_devices;
decltype(&open_ofi_transport) const sluice_open_ofi_transport = open_ofi_transport;

}  // namespace sluice
