// Whether the application is inside MPI cannot be observed, but its polling can.
#pragma once

#include "opal/memory/mapping.h"
#include "opal/stats/counters.h"

namespace sluice {

// Advanced by each poll of an application thread.
struct alignas(kCacheLine) Heartbeat : Tally {};

}  // namespace sluice
