// Which CPUs the assist thread runs on.
#pragma once

#include <pthread.h>

#include <cstdint>
#include <span>
#include <string>

namespace sluice {

// Moves the thread to `cpus`, unless there are none. Returns the list of its CPUs, such as "0-3,8".
// Fails if it cannot go there.
std::string place_assist_thread(pthread_t thread, std::span<const uint32_t> cpus);

}  // namespace sluice
