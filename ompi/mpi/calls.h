/* The calls that the front end serves, and how libsluice-mpi.so hands them to it. */
#pragma once

#include <mpi.h>
#include <stdbool.h>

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

/* Open MPI 5 has sessions, although it calls itself MPI-3.1. */
#ifdef MPI_SESSION_NULL
#define SLUICE_SESSION_CALLS(X) X(Session_finalize)
#else
#define SLUICE_SESSION_CALLS(X)
#endif

#define SLUICE_CREATORS(X) SLUICE_MPI3_CREATORS(X) SLUICE_MPI4_CREATORS(X)
#define SLUICE_SERVED_CALLS(X) SLUICE_CREATORS(X) SLUICE_MPI3_CALLS(X) SLUICE_MPI4_CALLS(X) \
  SLUICE_MPI41_CALLS(X) SLUICE_SESSION_CALLS(X)
/* clang-format on */

/* What the front end gives libsluice-mpi.so. */
/* NOLINTBEGIN(readability-identifier-naming,bugprone-macro-parentheses) */
struct sluice_calls {
#define SLUICE_MEMBER(name) __typeof__(PMPI_##name)* name;
  SLUICE_SERVED_CALLS(SLUICE_MEMBER)
#undef SLUICE_MEMBER
  /* Replaces the value that the MPI gave Fortran for a predefined attribute of Sluice's window. */
  void (*correct_fortran_attribute)(int window, int key, MPI_Aint* value);
  /* For a call that Sluice does not know. Returns an error if the window is Sluice's. */
  int (*refuse_unknown)(const char* call, MPI_Win window);
};
/* NOLINTEND(readability-identifier-naming,bugprone-macro-parentheses) */

/* What libsluice-mpi.so gives the front end. */
struct sluice_preload {
  /* The MPI's own function or variable of that name, or null. */
  void* (*find)(const char* name);
  /* Drops the read cache, if that is on. */
  void (*note_news)(void);
  /* Adds to the number of open sessions, and returns it. */
  int (*count_sessions)(int change);
  /* See preload/wait_loop.h. */
  void (*poll_in_wait_loop)(void (*poll)(void));
  /* Whether MPI_Init_thread gave less than MPI_THREAD_MULTIPLE. */
  bool (*world_is_serial)(void);
};

#ifdef __cplusplus
extern "C"
#endif
    void
    sluice_serve_calls(struct sluice_calls* served, const struct sluice_preload* given);
