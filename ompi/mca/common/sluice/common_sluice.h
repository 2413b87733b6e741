/* What Sluice's components share: its parameters and counters, and the process's one engine. */
#pragma once

#include "ompi/mca/common/sluice/version.h"
#include "opal/api/c_api.h"

/* False, with a message, in an Open MPI of another series, or with other structs, than this was
 * built for. Nothing else here may be called then. */
bool sluice_common_fits_runtime(void);

/* Registers the osc_sluice_ parameters and MPI_T variables, unless a component already has. */
void sluice_common_register(void);
int sluice_common_priority(void);
void sluice_common_warn_of_misspellings(void);
/* In their table's order, with osc/ucx's values standing in for unset ones. */
const char* const* sluice_common_values(void);

/* For a component that is told, during start-up, that threads may call at once. Open MPI's own note
 * of that does not last: MPI_T_init_thread overwrites it. */
void sluice_common_expect_threads(void);
/* The engine runs from the first acquire to the last release. `*held` is the component's own flag,
 * so that each may call both any number of times. */
bool sluice_common_acquire(bool* held);
void sluice_common_release(bool* held);

/* A request that the engine is to end starts with this. */
struct sluice_waiter {
  void (*complete)(struct sluice_waiter* waiter, int error_code);
};

struct sluice_group sluice_common_group(MPI_Comm comm);

static inline uint64_t sluice_common_name(opal_process_name_t name) {
  return (uint64_t)name.jobid << 32 | name.vpid;
}
