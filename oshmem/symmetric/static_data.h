// The executable's global variables, which OpenSHMEM makes symmetric.
#pragma once

#include <cstddef>
#include <span>
#include <vector>

namespace sluice::shmem {

using Pages = std::span<std::byte>;

// Read from the program headers. Open MPI's own list comes from /proc/self/maps, where it also
// takes unrelated mappings that differ from one PE to the next.
std::vector<Pages> find_static_data();

}  // namespace sluice::shmem
