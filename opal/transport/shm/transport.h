// The transport within a host: mailboxes and the kernel's single copy. It lies over the network's
// transport, which carries whatever those two cannot.
#pragma once

#include "opal/transport/transport.h"

namespace sluice {

// Without local peers, the process offers no mailboxes.
std::unique_ptr<Transport> add_shared_memory(std::unique_ptr<Transport> network,
                                             bool has_local_peers);

}  // namespace sluice
