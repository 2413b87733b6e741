// The transport on UCX.
#pragma once

#include "opal/base/host.h"
#include "opal/transport/transport.h"

namespace sluice {

struct UcxPlan {
  bool zero_copy = true;  // otherwise no endpoint sends without a copy
  // UCX chooses transports and sizes its buffers by these: DC, say, and not a connection a pair.
  uint32_t job_ranks = 1;
  uint32_t node_ranks = 1;
};

// Follows the operator's settings as Open MPI does: MPI_UCX_NAME, or else UCX_NAME.
std::unique_ptr<Transport> open_ucx_transport(Host& host, const UcxPlan& plan);
// The same under a plain name, for dlsym.
extern "C" decltype(&open_ucx_transport) const sluice_open_ucx_transport;

}  // namespace sluice
