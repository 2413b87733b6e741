/* Whether Sluice serves a window. */
#ifndef SLUICE_BENCH_SERVED_H
#define SLUICE_BENCH_SERVED_H

#include <mpi.h>

#include "harness.h"

static inline int sluice_serves(MPI_Win window) {
  MPI_Info info;
  int length;
  int found;
  MPI_Win_get_info(window, &info);
  MPI_Info_get_valuelen(info, "sluice_version", &length, &found);
  MPI_Info_free(&info);
  return found;
}

#endif
