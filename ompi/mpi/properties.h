// A window's attributes, name, group, hints and memory.
#pragma once

#include <cstddef>

namespace sluice::mpi {

// As sluice_window_plan has it. `info` points to an MPI_Info.
bool find_hint(void* info, const char* key, char* value, size_t room);

}  // namespace sluice::mpi
