// The one network transport of a process, which serves the peers that share no memory with it.
// Any thread may call these.
#pragma once

#include "opal/base/runtime.h"
#include "opal/base/settings.h"
#include "opal/network/choice.h"
#include "opal/transport/transport.h"

namespace sluice {

// Made by the first call, and then kept. It loads a network's library, so windows within one host
// do not ask. It fails only for want of descriptors or memory, and then tries again next time.
const NetworkChoice& chosen_network(const Settings& settings, const NetworkPlan& plan = {});
// Null until the choice is made.
const NetworkChoice* network_if_chosen();
// The choice with its device filled in, for a report. That may start the library.
NetworkChoice describe_network(const Settings& settings);

// Fails with the choice's reason if that is Network::kNone.
std::unique_ptr<Transport> open_network(Runtime& runtime, const Settings& settings,
                                        const NetworkPlan& plan);

}  // namespace sluice
