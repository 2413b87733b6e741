// MPI's handle for an op of the model.
#pragma once

#include <mpi.h>

#include "../../model/element.h"

inline MPI_Op mpi_op(model::Op op) {
  const MPI_Op ops[] = {MPI_SUM,    MPI_PROD,   MPI_MAX,     MPI_MIN,  MPI_LAND,
                        MPI_LOR,    MPI_LXOR,   MPI_BAND,    MPI_BOR,  MPI_BXOR,
                        MPI_MAXLOC, MPI_MINLOC, MPI_REPLACE, MPI_NO_OP};
  return ops[static_cast<int>(op)];
}
