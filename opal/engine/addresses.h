// How the ranks of a window learn to reach each other. These are collective, and are needed only if
// some two ranks have not met in an earlier window. When one returns, every rank can answer.
#pragma once

#include "opal/engine/host_sharing.h"
#include "opal/engine/process.h"

namespace sluice {

// Starts the shared-memory transport where it has not started, and maps the local peers' mailboxes.
void exchange_mailboxes(WorkerPool& workers, Agreement& ranks, HostSharing& host,
                        const WindowGroup& group);

// The network has started. No rank's list of addresses is longer than `list_bytes`.
void exchange_network_addresses(Process& process, Agreement& ranks, HostSharing& host,
                                const WindowGroup& group, size_t list_bytes);

}  // namespace sluice
