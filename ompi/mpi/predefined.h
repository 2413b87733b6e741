// What a predefined datatype is, told by its handle: a program may change its name.
#pragma once

#include "ompi/mpi/calls.h"
#include "ompi/rma/c_api.h"

namespace sluice::mpi {

sluice_kind kind_of(MPI_Datatype type);

}  // namespace sluice::mpi
