/* Teams and contexts, as both components see them. */
#pragma once

#include "oshmem/mca/common/sluice/version.h"

/* Every team is evenly spaced among all PEs, or among those that share this PE's heap. */
struct sluice_team {
  const int* sharers; /* null for all PEs */
  int start, stride, size;
  int own;
  int promised_contexts; /* only reported */
  MPI_Comm comm;
  struct sluice_context* contexts;
};

/* All contexts share the engine's channels, so one only tells how its calls number the PEs. */
struct sluice_context {
  struct sluice_team* team; /* null for all PEs */
  struct sluice_context* next;
};

static inline int member_of(const struct sluice_team* team, int pe) {
  const int place = team->start + pe * team->stride;
  return team->sharers ? team->sharers[place] : place;
}

/* The PE's number among all. */
static inline int pe_in(shmem_ctx_t context, int pe) {
  if (OMPI_MAJOR_VERSION < 5 || OPAL_LIKELY(context == oshmem_ctx_default)) return pe;
  const struct sluice_team* team = context ? ((const struct sluice_context*)context)->team : NULL;
  if (context && !team) return pe;
  if (team && pe >= 0 && pe < team->size) return member_of(team, pe);
  fprintf(stderr, "sluice: rank %d: there is no PE %d in %s\n", oshmem_my_proc_id(), pe,
          team ? "the context's team" : "SHMEM_CTX_INVALID");
  oshmem_shmem_abort(-1);
  abort();
}
