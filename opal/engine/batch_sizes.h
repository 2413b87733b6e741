// How long batches may be, by the settings, the budget and the link.
#pragma once

#include "opal/base/settings.h"
#include "opal/channel/outbox.h"

namespace sluice {

// On any link of a process that has so many workers.
uint32_t longest_batch(const Settings& settings, uint32_t workers);

// A window's terms may lower these.
BatchLimits batch_limits(const Settings& settings, LinkKind link);

}  // namespace sluice
