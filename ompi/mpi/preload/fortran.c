/* Fortran's bindings call the C functions, except to read an attribute. There the MPI answers for
 * the empty window that gave Sluice's its handle, and the front end then corrects the value. The
 * flag and the error stay as the MPI set them, as their width depends on the compiler's options. */
#include <stddef.h>

#include "ompi/mpi/preload/entries.h"
#include "ompi/mpi/preload/libraries.h"

/* An integer of 8 bytes begins with its low half. */
typedef void GetAttribute(const int* window, const int* key, MPI_Aint* value, void* found,
                          void* error);

static void correct(const int* window, const int* key, MPI_Aint* value) {
  const struct sluice_calls* served = front_end;
  if (served) served->correct_fortran_attribute(*window, *key, value);
}

#define DEFINE(name)                                                                   \
  __attribute__((visibility("default"))) GetAttribute fortran_##name __asm__(#name);   \
  void fortran_##name(const int* window, const int* key, MPI_Aint* value, void* found, \
                      void* error) {                                                   \
    static GetAttribute* _Atomic next;                                                 \
    if (!next) next = require_next(#name);                                             \
    next(window, key, value, found, error);                                            \
    correct(window, key, value);                                                       \
  }

/* clang-format off */
/* The ways in which compilers spell a name. */
#define SPELLINGS(lower, upper) DEFINE(lower) DEFINE(lower##_) DEFINE(lower##__) DEFINE(upper)
SPELLINGS(mpi_win_get_attr, MPI_WIN_GET_ATTR)
SPELLINGS(pmpi_win_get_attr, PMPI_WIN_GET_ATTR)
SPELLINGS(mpi_win_get_attr_f08, MPI_WIN_GET_ATTR_F08)
SPELLINGS(pmpi_win_get_attr_f08, PMPI_WIN_GET_ATTR_F08)
SPELLINGS(pmpir_win_get_attr_f08, PMPIR_WIN_GET_ATTR_F08) /* MPICH's */
/* Open MPI's, for BIND(C). */
DEFINE(MPI_Win_get_attr_f) DEFINE(MPI_Win_get_attr_f08) DEFINE(ompi_win_get_attr_f)
DEFINE(PMPI_Win_get_attr_f) DEFINE(PMPI_Win_get_attr_f08)
    /* clang-format on */
