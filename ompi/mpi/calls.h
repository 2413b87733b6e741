/* The calls that libsluice-mpi.so takes over, and how it hands them to the front end. */
#pragma once

#include <mpi.h>

/* clang-format off */
/* X(name without MPI_). The first list makes windows. */
#define SLUICE_MPI3_CREATORS(X) X(Win_create) X(Win_allocate) X(Win_allocate_shared) \
  X(Win_create_dynamic)
#define SLUICE_MPI3_CALLS(X) X(Finalize) X(Win_free) X(Win_attach) X(Win_detach) \
  X(Win_shared_query) X(Win_get_attr) X(Win_get_group) X(Win_set_name) X(Win_set_info) \
  X(Win_get_info) X(Put) X(Get) X(Accumulate) X(Get_accumulate) X(Fetch_and_op) \
  X(Compare_and_swap) X(Rput) X(Rget) X(Raccumulate) X(Rget_accumulate) X(Win_lock) X(Win_unlock) \
  X(Win_lock_all) X(Win_unlock_all) X(Win_flush) X(Win_flush_all) X(Win_flush_local) \
  X(Win_flush_local_all) X(Win_sync) X(Win_fence) X(Win_start) X(Win_complete) X(Win_post) \
  X(Win_wait) X(Win_test) X(Wait) X(Waitall) X(Waitany) X(Waitsome) X(Test) X(Testall) X(Testany) \
  X(Testsome) X(Request_get_status)

#define SLUICE_MPI_RELEASE (10 * MPI_VERSION + MPI_SUBVERSION)
#if SLUICE_MPI_RELEASE >= 40
#define SLUICE_MPI4_CREATORS(X) X(Win_create_c) X(Win_allocate_c) X(Win_allocate_shared_c)
#define SLUICE_MPI4_CALLS(X) X(Win_shared_query_c) X(Put_c) X(Get_c) X(Accumulate_c) \
  X(Get_accumulate_c) X(Rput_c) X(Rget_c) X(Raccumulate_c) X(Rget_accumulate_c)
#else
#define SLUICE_MPI4_CREATORS(X)
#define SLUICE_MPI4_CALLS(X)
#endif
#if SLUICE_MPI_RELEASE >= 41
#define SLUICE_MPI41_CALLS(X) X(Request_get_status_all) X(Request_get_status_any) \
  X(Request_get_status_some)
#else
#define SLUICE_MPI41_CALLS(X)
#endif

#define SLUICE_CREATORS(X) SLUICE_MPI3_CREATORS(X) SLUICE_MPI4_CREATORS(X)
#define SLUICE_OTHER_CALLS(X) SLUICE_MPI3_CALLS(X) SLUICE_MPI4_CALLS(X) SLUICE_MPI41_CALLS(X)
/* Fortran's bindings call the C functions, but for reading an attribute. */
#define SLUICE_FORTRAN_CALLS(X) X(mpi_win_get_attr_) X(pmpi_win_get_attr_) \
  X(mpi_win_get_attr_f08_)
/* clang-format on */

/* NOLINTNEXTLINE(modernize-use-using): C includes this too */
typedef void sluice_fortran_get_attr(const int* window, const int* key, MPI_Aint* value, int* found,
                                     int* error);

/* NOLINTBEGIN(readability-identifier-naming,bugprone-macro-parentheses) */
struct sluice_calls {
#define SLUICE_MEMBER(name) __typeof__(PMPI_##name)* name;
  SLUICE_CREATORS(SLUICE_MEMBER)
  SLUICE_OTHER_CALLS(SLUICE_MEMBER)
#undef SLUICE_MEMBER
#define SLUICE_MEMBER(name) sluice_fortran_get_attr* name;
  SLUICE_FORTRAN_CALLS(SLUICE_MEMBER)
#undef SLUICE_MEMBER
};
/* NOLINTEND(readability-identifier-naming,bugprone-macro-parentheses) */

/* Fills `served` with the front end's functions. `find` gives the MPI's own function of a name, or
 * null. */
#ifdef __cplusplus
extern "C"
#endif
    void
    sluice_serve_calls(struct sluice_calls* served, void* (*find)(const char* name));
