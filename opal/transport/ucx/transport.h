// The transport on UCX.
#pragma once

#include "opal/base/runtime.h"
#include "opal/transport/transport.h"

namespace sluice {

// Follows the operator's settings as Open MPI does: MPI_UCX_NAME, or else UCX_NAME.
std::unique_ptr<Transport> open_ucx_transport(Runtime& runtime, const NetworkPlan& plan);
// The same under a plain name, for dlsym.
extern "C" decltype(&open_ucx_transport) const sluice_open_ucx_transport;

}  // namespace sluice
