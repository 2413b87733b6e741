/* What Open MPI loads. */
#include "oshmem/mca/spml/sluice/spml_sluice.h"

#include "sluice_version.h"

static bool holds_engine;

static int component_register(void) {
  if (!sluice_common_fits_runtime()) return OSHMEM_ERR_NOT_AVAILABLE;
  sluice_common_register();
  return OSHMEM_SUCCESS;
}

/* Open MPI 5's MCS lock derives its home PE from its address, which for static data differs between
 * PEs, and cannot be cleared after shmem_test_lock. So its ticket lock serves, unless the user
 * chooses otherwise. */
static void prefer_ticket_locks(void) {
  const int index = mca_base_var_find("oshmem", "oshmem", NULL, "enable_mcs_lock");
  int* enabled = NULL;
  mca_base_var_source_t source;
  if (index >= 0 && mca_base_var_get_value(index, &enabled, &source, NULL) == OPAL_SUCCESS &&
      enabled && source == MCA_BASE_VAR_SOURCE_DEFAULT) {
    *enabled = 0;
  }
}

static int enable(bool on) {
  (void)on;
  prefer_ticket_locks();
  if (oshmem_mpi_thread_provided == SHMEM_THREAD_MULTIPLE) sluice_common_expect_threads();
  sluice_common_warn_of_misspellings();
  return sluice_common_acquire(&holds_engine) ? OSHMEM_SUCCESS : OSHMEM_ERR_OUT_OF_RESOURCE;
}

/* The engine connects to a PE when it is first addressed. */
static int ignore_procs(struct oshmem_group_t* group, size_t count) {
  (void)group, (void)count;
  return OSHMEM_SUCCESS;
}

static mca_spml_base_module_t module = {
    .spml_enable = enable,
    .spml_add_procs = ignore_procs,
    .spml_del_procs = ignore_procs,
    .self = (void*)&sluice_shmem_atomics,
};

/* Open MPI asks only a component that the user has named, so there is nobody to outrank. */
static mca_spml_base_module_t* component_init(int* priority, bool progress_threads, bool threads) {
  (void)progress_threads, (void)threads;
  *priority = 1;
  spml_sluice_offer_memory(&module);
  spml_sluice_offer_communication(&module);
  spml_sluice_offer_waits(&module);
  spml_sluice_offer_teams(&module);
  spml_sluice_offer_collectives(&module);
  return &module;
}

static int component_finalize(void) {
  sluice_common_release(&holds_engine);
  return OSHMEM_SUCCESS;
}

mca_spml_base_component_t mca_spml_sluice_component = {
    .spmlm_version =
        {
            MCA_SPML_BASE_VERSION_2_0_0,
            .mca_component_name = "sluice",
            MCA_BASE_MAKE_VERSION(component, SLUICE_MAJOR, SLUICE_MINOR, SLUICE_RELEASE),
            .mca_register_component_params = component_register,
        },
    .spmlm_init = component_init,
    .spmlm_finalize = component_finalize,
};
