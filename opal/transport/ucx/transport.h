// The transport on UCX. It follows the operator's settings as Open MPI does: MPI_UCX_NAME, or else
// UCX_NAME.
#pragma once

#include "opal/base/runtime.h"
#include "opal/transport/transport.h"

namespace sluice {

// Fails if the process has loaded an older UCX than this was built with.
void require_fit_ucx();
// What a transport for this plan would have, like "rc_mlx5/mlx5_0:1".
std::vector<std::string> list_ucx_devices(const NetworkPlan& plan);
std::unique_ptr<Transport> open_ucx_transport(Runtime& runtime, const NetworkPlan& plan);

// The same under plain names, for dlsym.
extern "C" decltype(&require_fit_ucx) const sluice_require_fit_ucx;
extern "C" decltype(&list_ucx_devices) const sluice_list_ucx_devices;
extern "C" decltype(&open_ucx_transport) const sluice_open_ucx_transport;

}  // namespace sluice
