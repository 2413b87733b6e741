// The limits of the process that Sluice can run into, and their names for messages.
#pragma once

#include <cstdint>
#include <string>

namespace sluice {

enum class Shortage : uint8_t { kNone, kDescriptors, kAddressSpace };

// What the process has less of than this.
Shortage find_shortage(uint32_t descriptors, uint64_t address_space);
// What only gains speed is left out where limits are tight.
inline bool has_ample_resources() {
  return find_shortage(256, uint64_t{1} << 30) == Shortage::kNone;
}
// Such as "out of descriptors (ulimit -n is 1024)".
std::string describe(Shortage shortage);

// The address space that a new thread takes.
uint64_t thread_stack_bytes();

// The text of errno, with the limit that causes it.
std::string system_error_text();

}  // namespace sluice
