// MPI's datatypes as the engine's. Each is converted once. A derived one keeps the result as an
// attribute, which ends with the type.
#pragma once

#include "ompi/mpi/window.h"

namespace sluice::mpi {

// Those that have been used so far.
inline constinit HandleTable<MPI_Datatype, sluice_type> predefined_types;

int find_other_type(const Window& window, const char* call, MPI_Datatype type,
                    const sluice_type*& found);

// `found` is null for a null type. An error has been given to the window's handler.
[[gnu::always_inline]] inline int find_type(const Window& window, const char* call,
                                            MPI_Datatype type, const sluice_type*& found) {
  found = predefined_types.find(type);
  return found ? MPI_SUCCESS : find_other_type(window, call, type, found);
}

// After the MPI has ended.
void forget_types();

}  // namespace sluice::mpi
