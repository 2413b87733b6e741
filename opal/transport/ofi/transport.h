// The transport on libfabric, for the networks that UCX cannot drive.
//
// From the bottom up: library loads libfabric, providers chooses a device, device opens it,
// transmitter posts calls to it, and port shares it among the workers. interface and endpoint give
// that the shape that the engine knows.
#pragma once

#include "opal/base/runtime.h"
#include "opal/transport/transport.h"

namespace sluice {

// Those that the transport could use, as "provider/domain". It uses the first. Fails if there is no
// libfabric or no such device, or if the first is a fast one that cannot be opened.
std::vector<std::string> list_ofi_devices();
// Follows the operator's FI_ variables, such as FI_PROVIDER.
std::unique_ptr<Transport> open_ofi_transport(Runtime& runtime, const NetworkPlan& plan);

// The same under plain names, for dlsym.
extern "C" decltype(&list_ofi_devices) const sluice_list_ofi_devices;
extern "C" decltype(&open_ofi_transport) const sluice_open_ofi_transport;

}  // namespace sluice
