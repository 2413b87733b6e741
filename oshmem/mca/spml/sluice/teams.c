/* Contexts, and on Open MPI 5 the making of teams. Each team has a communicator for its
 * collectives. */
#include "oshmem/mca/spml/sluice/spml_sluice.h"

#include <pthread.h>

#include "oshmem/shmem/team_queries.h"

static pthread_mutex_t contexts_mutex = PTHREAD_MUTEX_INITIALIZER;

static int make_context(struct sluice_team* team, shmem_ctx_t* handle) {
  struct sluice_context* context = calloc(1, sizeof *context);
  *handle = (shmem_ctx_t)context;
  if (!context) return OSHMEM_ERR_OUT_OF_RESOURCE;
  if (!team) return OSHMEM_SUCCESS;
  pthread_mutex_lock(&contexts_mutex);
  *context = (struct sluice_context){team, team->contexts};
  team->contexts = context;
  pthread_mutex_unlock(&contexts_mutex);
  return OSHMEM_SUCCESS;
}

static int create_context(long options, shmem_ctx_t* handle) {
  (void)options;
  return make_context(NULL, handle);
}

static void destroy_context(shmem_ctx_t handle) {
  struct sluice_context* context = (struct sluice_context*)handle;
  if (!context) return;
  sluice_shmem_quiet();
  if (handle == oshmem_ctx_default) return;
  if (context->team) {
    pthread_mutex_lock(&contexts_mutex);
    struct sluice_context** link = &context->team->contexts;
    while (*link != context) link = &(*link)->next;
    *link = context->next;
    pthread_mutex_unlock(&contexts_mutex);
  }
  free(context);
}

#if OMPI_MAJOR_VERSION >= 5

int (*sluice_translate_pe)(void* from, int pe, void* into);

static struct sluice_team world, shared;

static int own_number(shmem_team_t team) { return team ? team_of(team)->own : -1; }
static int team_size(shmem_team_t team) { return team ? team_of(team)->size : -1; }

/* The number of `place` in an evenly spaced range, or -1. */
static int number_in(int start, int stride, int size, int place) {
  const int steps = stride ? (place - start) / stride : 0;
  return steps >= 0 && steps < size && start + steps * stride == place ? steps : -1;
}

static int number_of(const struct sluice_team* team, int pe) {
  if (!team->sharers) return number_in(team->start, team->stride, team->size, pe);
  for (int number = 0; number < team->size; number++) {
    if (member_of(team, number) == pe) return number;
  }
  return -1;
}

static int translate(void* from, int pe, void* into) {
  if (!into || pe < 0 || pe >= team_size(from)) return -1;
  return number_of(into, member_of(from, pe));
}

static int translate_pe(shmem_team_t from, int pe, shmem_team_t into) {
  return translate(from, pe, into);
}

static int get_config(shmem_team_t team, long mask, shmem_team_config_t* config) {
  if (!team) return OSHMEM_ERR_BAD_PARAM;
  if (!(mask & SHMEM_TEAM_NUM_CONTEXTS)) return OSHMEM_SUCCESS;
  if (!config) return spml_sluice_refuse("shmem_team_get_config", "the configuration is null");
  config->num_contexts = team_of(team)->promised_contexts;
  return OSHMEM_SUCCESS;
}

/* Few programs use SHMEM_TEAM_SHARED's communicator, so its first collective makes it. */
MPI_Comm spml_sluice_comm(shmem_team_t handle) {
  enum { SHARED_TAG = 2 };
  struct sluice_team* team = team_of(handle);
  if (team->comm != MPI_COMM_NULL) return team->comm;
  MPI_Group all;
  MPI_Group members;
  PMPI_Comm_group(world.comm, &all);
  PMPI_Group_incl(all, team->size, team->sharers, &members);
  PMPI_Comm_create_group(world.comm, members, SHARED_TAG, &team->comm);
  PMPI_Group_free(&members);
  PMPI_Group_free(&all);
  return team->comm;
}

/* Collective over the parent. Each PE gives the range that it is in, or that none of its own is. */
static int split(shmem_team_t handle, int start, int stride, int size,
                 const shmem_team_config_t* config, long mask, shmem_team_t* made) {
  const struct sluice_team* parent = team_of(handle);
  const int own = number_in(start, stride, size, parent->own);
  MPI_Comm comm = MPI_COMM_NULL;
  const int error =
      PMPI_Comm_split(spml_sluice_comm(handle), own < 0 ? MPI_UNDEFINED : start, own, &comm);
  if (error != MPI_SUCCESS || own < 0) return error;
  struct sluice_team* team = malloc(sizeof *team);
  if (!team) { /* the other members count on this one */
    oshmem_shmem_abort(spml_sluice_refuse("shmem_team_split", "out of memory"));
    abort();
  }
  *team = (struct sluice_team){
      .sharers = parent->sharers,
      .start = parent->start + start * parent->stride,
      .stride = size > 1 ? stride * parent->stride : 1,
      .size = size,
      .own = own,
      .promised_contexts = config && (mask & SHMEM_TEAM_NUM_CONTEXTS) ? config->num_contexts : 0,
      .comm = comm};
  *made = (shmem_team_t)team;
  return OSHMEM_SUCCESS;
}

static int split_strided(shmem_team_t parent, int start, int stride, int size,
                         const shmem_team_config_t* config, long mask, shmem_team_t* made) {
  *made = SHMEM_TEAM_INVALID;
  if (!parent) return OSHMEM_ERR_BAD_PARAM;
  const int64_t last = start + ((int64_t)size - 1) * stride;
  if (size < 1 || (stride == 0 && size > 1) || start < 0 || start >= team_size(parent) ||
      last < 0 || last >= team_size(parent)) {
    return spml_sluice_refuse("shmem_team_split_strided",
                              "start, stride and size do not name PEs of the parent team");
  }
  return split(parent, start, stride, size, config, mask, made);
}

static int split_2d(shmem_team_t parent, int width, const shmem_team_config_t* row_config,
                    long row_mask, shmem_team_t* row, const shmem_team_config_t* column_config,
                    long column_mask, shmem_team_t* column) {
  *row = *column = SHMEM_TEAM_INVALID;
  if (!parent) return OSHMEM_ERR_BAD_PARAM;
  if (width < 1) return spml_sluice_refuse("shmem_team_split_2d", "xrange is below 1");
  const int pes = team_size(parent);
  if (width > pes) width = pes;
  const int x = own_number(parent) % width;
  const int first = own_number(parent) - x;
  const int error =
      split(parent, first, 1, pes - first < width ? pes - first : width, row_config, row_mask, row);
  return error ? error
               : split(parent, x, width, (pes - x - 1) / width + 1, column_config, column_mask,
                       column);
}

static void end_team(struct sluice_team* team) {
  while (team->contexts) destroy_context((shmem_ctx_t)team->contexts);
  if (team->comm != MPI_COMM_NULL) PMPI_Comm_free(&team->comm);
}

static int destroy(shmem_team_t team) {
  if (!team) return OSHMEM_SUCCESS;
  if (team == SHMEM_TEAM_WORLD || team == SHMEM_TEAM_SHARED) {
    return spml_sluice_refuse("shmem_team_destroy", "a predefined team cannot be destroyed");
  }
  end_team(team_of(team));
  free(team);
  return OSHMEM_SUCCESS;
}

static int create_team_context(shmem_team_t team, long options, shmem_ctx_t* context) {
  (void)options;
  *context = SHMEM_CTX_INVALID;
  if (!team) return OSHMEM_ERR_BAD_PARAM;
  return make_context(team == SHMEM_TEAM_WORLD ? NULL : team_of(team), context);
}

static int team_of_context(shmem_ctx_t handle, shmem_team_t* team) {
  *team = SHMEM_TEAM_INVALID;
  if (!handle) return OSHMEM_ERR_BAD_PARAM;
  struct sluice_team* own = ((struct sluice_context*)handle)->team;
  *team = (shmem_team_t)(own ? own : &world);
  return OSHMEM_SUCCESS;
}

void spml_sluice_open_teams(void) {
  world = (struct sluice_team){.stride = 1,
                               .size = oshmem_num_procs(),
                               .own = oshmem_my_proc_id(),
                               .comm = oshmem_comm_world};
  shared = (struct sluice_team){.stride = 1, .comm = MPI_COMM_NULL};
  shared.sharers = sluice_shmem_sharers(&shared.size);
  shared.own = number_of(&shared, world.own);
  SHMEM_TEAM_WORLD = (shmem_team_t)&world;
  SHMEM_TEAM_SHARED = (shmem_team_t)&shared;
  sluice_translate_pe = translate;
}

void spml_sluice_close_teams(void) { end_team(&shared); }

#endif

void spml_sluice_offer_teams(mca_spml_base_module_t* module) {
  static struct sluice_context default_context;
  oshmem_ctx_default = (shmem_ctx_t)&default_context;
  module->spml_ctx_create = create_context;
  module->spml_ctx_destroy = destroy_context;
#if OMPI_MAJOR_VERSION >= 5
  module->spml_team_my_pe = own_number;
  module->spml_team_n_pes = team_size;
  module->spml_team_translate_pe = translate_pe;
  module->spml_team_get_config = get_config;
  module->spml_team_split_strided = split_strided;
  module->spml_team_split_2d = split_2d;
  module->spml_team_destroy = destroy;
  module->spml_team_create_ctx = create_team_context;
  module->spml_team_get = team_of_context;
#endif
}
