// The one network transport of a process, which serves the peers that share no memory with it.
#pragma once

#include "opal/base/runtime.h"
#include "opal/base/settings.h"
#include "opal/network/choice.h"
#include "opal/transport/transport.h"

namespace sluice {

// Made by the first call, from any thread, and then kept. It may load a network's library, so
// windows within one host do not ask.
const NetworkChoice& chosen_network(const Settings& settings);

// Fails with the choice's reason if that is Network::kNone.
std::unique_ptr<Transport> open_network(Runtime& runtime, const Settings& settings,
                                        const NetworkPlan& plan);

}  // namespace sluice
