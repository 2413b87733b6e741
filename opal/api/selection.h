/* Whether Sluice or the MPI serves a window, and over which network. The engine must be running. */
#pragma once

#include "opal/api/c_api.h"

#ifdef __cplusplus
extern "C" {
#endif

struct sluice_candidate {
  const char* call;
  const char* obstacle; /* null, or why this rank cannot serve: "its memory is not the CPU's" */
  /* Called on all ranks or on none. Null means that it can. */
  bool (*mpi_can_serve)(void* context);
  void* context;
};

/* Collective, before any window but a shared one is made. Sets `*ours` alike on all ranks, and one
 * rank says why if it is false. Returns an error code, on all ranks, if nobody can serve it. */
int sluice_select(const struct sluice_group* group, const struct sluice_candidate* window,
                  bool* ours);

/* For `sluice doctor` and `sluice verify`. Calls `tell` with the keys transport, device, reason,
 * remedy and speed, for the network that windows across hosts have or would have. */
void sluice_describe_network(void (*tell)(const char* key, const char* value));

#ifdef __cplusplus
}
#endif
