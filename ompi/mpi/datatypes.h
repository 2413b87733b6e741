// MPI's datatypes as the engine's. Each is converted once. A derived one is forgotten through an
// attribute, which ends with the type.
#pragma once

#include "ompi/mpi/window.h"

namespace sluice::mpi {

// Those that have been used so far.
inline constinit HandleTable<MPI_Datatype, sluice_type> predefined_types;

// `found` is null for a type that is null or not committed. Returns an error that is still to
// raise.
int find_type(const Window& window, const char* call, MPI_Datatype type, const sluice_type*& found);
// After MPI_Finalize.
void forget_types();

}  // namespace sluice::mpi
