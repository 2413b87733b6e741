/* Hands a window to another component. Each rank picks the highest query alone, and a query must
 * not be collective, as it is also made where Sluice is not wanted or not installed on every host.
 * So the ranks agree once Sluice has won, and it then does the rest of Open MPI's selection itself.
 */
#include "ompi/mca/osc/sluice/osc_sluice.h"

#include <string.h>

#include "ompi/mca/osc/base/base.h"
#include "opal/api/selection.h"

enum { MOST_COMPONENTS = 16 };

/* The queries that osc_sluice_put_off_other_queries has taken from their components. */
static struct put_off {
  const ompi_osc_base_component_t* component;
  ompi_osc_base_component_query_fn_t query;
} put_off[MOST_COMPONENTS];

/* The component's entry, or else a free one, or else the last. */
static struct put_off* entry_for(const ompi_osc_base_component_t* component) {
  struct put_off* entry = put_off;
  while (entry < put_off + MOST_COMPONENTS - 1 && entry->component && entry->component != component)
    entry++;
  return entry;
}

static int decline(ompi_win_t* win, void** base, size_t size, osc_unit disp_unit, MPI_Comm comm,
                   opal_info_t* info, int flavor) {
  (void)win, (void)base, (void)size, (void)disp_unit, (void)comm, (void)info, (void)flavor;
  return -1;
}

/* Null for Sluice, and for the monitoring component, which would only wrap Sluice again. */
static ompi_osc_base_component_t* other_in(const mca_base_component_list_item_t* item) {
  const char* name = item->cli_component->mca_component_name;
  if (strcmp(name, "sluice") == 0 || strcmp(name, "monitoring") == 0) return NULL;
  return (ompi_osc_base_component_t*)item->cli_component;
}

#define FOR_EACH_COMPONENT(item)                                         \
  OPAL_LIST_FOREACH(item, &ompi_osc_base_framework.framework_components, \
                    mca_base_component_list_item_t)

void osc_sluice_put_off_other_queries(void) {
  mca_base_component_list_item_t* item = NULL;
  FOR_EACH_COMPONENT(item) {
    ompi_osc_base_component_t* other = other_in(item);
    if (!other || other->osc_query == decline) continue;
    struct put_off* entry = entry_for(other);
    if (entry->component && entry->component != other) return;
    *entry = (struct put_off){other, other->osc_query};
    other->osc_query = decline;
  }
}

struct search {
  const struct osc_sluice_creation* wanted;
  ompi_osc_base_component_t* best;
};

static bool find_other(void* context) {
  struct search* search = context;
  const struct osc_sluice_creation* wanted = search->wanted;
  int highest = -1;
  mca_base_component_list_item_t* item = NULL;
  FOR_EACH_COMPONENT(item) {
    ompi_osc_base_component_t* other = other_in(item);
    if (!other) continue;
    const ompi_osc_base_component_query_fn_t query =
        other->osc_query == decline ? entry_for(other)->query : other->osc_query;
    const int priority = query(wanted->win, wanted->base, wanted->size, wanted->disp_unit,
                               wanted->comm, wanted->info, wanted->flavor);
    if (priority <= highest) continue;
    highest = priority;
    search->best = other;
  }
  return search->best != NULL;
}

static const char* obstacle_to(const struct osc_sluice_creation* wanted) {
  if (wanted->flavor == MPI_WIN_FLAVOR_CREATE && !sluice_can_serve(*wanted->base, wanted->size))
    return "its memory is not the CPU's";
  char kinds[MPI_MAX_INFO_VAL] = "";
  if (wanted->info) find_info(wanted->info, "mpi_assert_memory_alloc_kinds", kinds, sizeof kinds);
  const bool dynamic = wanted->flavor == MPI_WIN_FLAVOR_DYNAMIC;
  const bool expects = sluice_expects_gpu_memory(dynamic ? SLUICE_DYNAMIC : SLUICE_CREATE, kinds);
  return expects ? "its memory may be a GPU's" : NULL;
}

int osc_sluice_select(const struct osc_sluice_creation* wanted, const struct sluice_group* group,
                      ompi_osc_base_component_t** other) {
  *other = NULL;
  if (wanted->flavor == MPI_WIN_FLAVOR_SHARED) return MPI_SUCCESS;
  struct search search = {wanted, NULL};
  const struct sluice_candidate window = {
      .call = wanted->flavor == MPI_WIN_FLAVOR_CREATE     ? "MPI_Win_create"
              : wanted->flavor == MPI_WIN_FLAVOR_ALLOCATE ? "MPI_Win_allocate"
                                                          : "MPI_Win_create_dynamic",
      .obstacle = obstacle_to(wanted),
      .mpi_can_serve = find_other,
      .context = &search,
  };
  bool ours = true;
  const int error = sluice_select(group, &window, &ours);
  if (!ours) *other = search.best;
  return error;
}
