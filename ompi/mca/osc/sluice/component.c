/* What Open MPI loads. */
#include "ompi/mca/osc/sluice/osc_sluice.h"

#include "sluice_version.h"

enum { HIGHEST_PRIORITY = 1000 };

static bool holds_engine;
static int priority;

static int component_register(void) {
  if (!sluice_common_fits_runtime()) return OMPI_ERR_NOT_AVAILABLE;
  sluice_common_register();
  return OMPI_SUCCESS;
}

static int component_init(bool progress_threads, bool mpi_threads) {
  (void)progress_threads;
  priority = sluice_common_priority();
  if (priority == HIGHEST_PRIORITY) osc_sluice_put_off_other_queries();
  sluice_common_warn_of_misspellings();
  osc_sluice_allow_any_hint();
  if (mpi_threads) sluice_common_expect_threads();
  return OMPI_SUCCESS;
}

/* The same on all ranks: whatever can go wrong is found, and agreed on, in select. */
static int component_query(ompi_win_t* win, void** base, size_t size, osc_unit disp_unit,
                           MPI_Comm comm, opal_info_t* info, int flavor) {
  (void)win, (void)base, (void)size, (void)disp_unit, (void)comm, (void)info, (void)flavor;
  return priority;
}

static int component_select(ompi_win_t* win, void** base, size_t size, osc_unit disp_unit,
                            MPI_Comm comm, opal_info_t* info, int flavor, int* model) {
  if (!sluice_common_acquire(&holds_engine)) return MPI_ERR_NO_MEM;
  const struct osc_sluice_creation wanted = {win, base, size, disp_unit, comm, info, flavor};
  const struct sluice_group group = sluice_common_group(comm);
  ompi_osc_base_component_t* other = NULL;
  int error = osc_sluice_select(&wanted, &group, &other);
  if (other) return other->osc_select(win, base, size, disp_unit, comm, info, flavor, model);
  *model = MPI_WIN_UNIFIED;
  osc_sluice_prepare_types();
  if (error == MPI_SUCCESS) error = osc_sluice_make_window(&wanted, &group);
  if (error != MPI_SUCCESS) osc_sluice_fail_creation_with(comm, error);
  return error;
}

static int component_finalize(void) {
  osc_sluice_forget_types();
  sluice_common_release(&holds_engine);
  return OMPI_SUCCESS;
}

__attribute__((visibility("default"))) ompi_osc_base_component_t mca_osc_sluice_component = {
    .osc_version =
        {
            OSC_INTERFACE_VERSION,
            .mca_component_name = "sluice",
            MCA_BASE_MAKE_VERSION(component, SLUICE_MAJOR, SLUICE_MINOR, SLUICE_RELEASE),
            .mca_register_component_params = component_register,
        },
    .osc_init = component_init,
    .osc_query = component_query,
    .osc_select = component_select,
    .osc_finalize = component_finalize,
};
