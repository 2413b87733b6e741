// The fabric on UCX.
#pragma once

#include "opal/base/host.h"
#include "opal/fabric/fabric.h"

namespace sluice {

// Follows the operator's UCX_* settings. Unless it `lends`, no endpoint takes loans.
std::unique_ptr<Fabric> open_ucx_fabric(Host& host, bool lends);

}  // namespace sluice
