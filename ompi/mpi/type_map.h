// A datatype's type map, read back through MPI's envelope and contents calls.
#pragma once

#include <vector>
#include "ompi/mpi/calls.h"
#include "ompi/rma/c_api.h"

namespace sluice::mpi {

struct TypeMap {
  std::vector<sluice_step> steps;
  MPI_Datatype basic = MPI_DATATYPE_NULL;  // of its elements, unless they are mixed
  bool mixed = false;
};

int combiner_of(MPI_Datatype type);
// The decimal digits that MPI_Type_create_f90_real or _complex was asked for.
int64_t f90_precision_of(MPI_Datatype type);
// Named types, and others that nobody may free.
bool is_predefined(MPI_Datatype type);
TypeMap type_map_of(MPI_Datatype type);

}  // namespace sluice::mpi
