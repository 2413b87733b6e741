/* Hands a window to another component. Each rank picks the highest query alone, and a query must
 * not be collective, as it is also made where Sluice is not wanted or not installed on every host.
 * So the ranks agree once Sluice has won, and it then does the rest of Open MPI's selection itself.
 */
#include "ompi/mca/osc/sluice/osc_sluice.h"

#include <string.h>

#include "ompi/mca/osc/base/base.h"
#include "opal/api/selection.h"

struct search {
  const struct osc_sluice_creation* wanted;
  ompi_osc_base_component_t* best;
};

/* The monitoring component only wraps the best of the others, which would be Sluice again. */
static bool find_other(void* context) {
  struct search* search = context;
  const struct osc_sluice_creation* wanted = search->wanted;
  int highest = -1;
  mca_base_component_list_item_t* item = NULL;
  OPAL_LIST_FOREACH(item, &ompi_osc_base_framework.framework_components,
                    mca_base_component_list_item_t) {
    const char* name = item->cli_component->mca_component_name;
    if (strcmp(name, "sluice") == 0 || strcmp(name, "monitoring") == 0) continue;
    ompi_osc_base_component_t* other = (ompi_osc_base_component_t*)item->cli_component;
    const int priority =
        other->osc_query(wanted->win, wanted->base, wanted->size, wanted->disp_unit, wanted->comm,
                         wanted->info, wanted->flavor);
    if (priority <= highest) continue;
    highest = priority;
    search->best = other;
  }
  return search->best != NULL;
}

int osc_sluice_select(const struct osc_sluice_creation* wanted, const struct sluice_group* group,
                      ompi_osc_base_component_t** other) {
  *other = NULL;
  if (wanted->flavor == MPI_WIN_FLAVOR_SHARED) return MPI_SUCCESS;
  const bool creates = wanted->flavor == MPI_WIN_FLAVOR_CREATE;
  const bool foreign = creates && !sluice_can_serve(*wanted->base, wanted->size);
  struct search search = {wanted, NULL};
  const struct sluice_candidate window = {
      .call = creates                                     ? "MPI_Win_create"
              : wanted->flavor == MPI_WIN_FLAVOR_ALLOCATE ? "MPI_Win_allocate"
                                                          : "MPI_Win_create_dynamic",
      .obstacle = foreign ? "its memory is not the CPU's" : NULL,
      .mpi_can_serve = find_other,
      .context = &search,
  };
  bool ours = true;
  const int error = sluice_select(group, &window, &ours);
  if (!ours) *other = search.best;
  return error;
}
