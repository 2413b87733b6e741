/* Locks, flushes, fences and post/start/complete/wait. */
#include "ompi/mca/osc/sluice/osc_sluice.h"

#include "ompi/group/group.h"

static int lock(int type, int rank, int assertions, ompi_win_t* win) {
  return sluice_lock(window_of(win), rank, type == MPI_LOCK_EXCLUSIVE,
                     assertions & MPI_MODE_NOCHECK);
}

static int unlock(int rank, ompi_win_t* win) { return sluice_unlock(window_of(win), rank); }

static int lock_all(int assertions, ompi_win_t* win) {
  return sluice_lock_all(window_of(win), assertions & MPI_MODE_NOCHECK);
}

static int unlock_all(ompi_win_t* win) { return sluice_unlock_all(window_of(win)); }

static int flush(int rank, ompi_win_t* win) {
  return rank == MPI_PROC_NULL ? MPI_SUCCESS : sluice_flush(window_of(win), rank);
}

static int flush_local(int rank, ompi_win_t* win) {
  return rank == MPI_PROC_NULL ? MPI_SUCCESS : sluice_flush_local(window_of(win), rank);
}

static int flush_all(ompi_win_t* win) { return sluice_flush_all(window_of(win)); }

static int flush_local_all(ompi_win_t* win) { return sluice_flush_local_all(window_of(win)); }

static int sync_copies(ompi_win_t* win) { return sluice_sync(window_of(win)); }

static int fence(int assertions, ompi_win_t* win) {
  return sluice_fence(window_of(win), assertions & MPI_MODE_NOPRECEDE,
                      assertions & MPI_MODE_NOSUCCEED);
}

static uint64_t member_name(void* group, size_t index) {
  return sluice_common_name(ompi_group_peer_lookup(group, (int)index)->super.proc_name);
}

/* Posts and starts send nothing, so their assertions have nothing to save. */
static int start(ompi_group_t* group, int assertions, ompi_win_t* win) {
  (void)assertions;
  const struct sluice_members targets = {(size_t)ompi_group_size(group), group, member_name, NULL};
  return sluice_start_access(window_of(win), &targets);
}

static int post(ompi_group_t* group, int assertions, ompi_win_t* win) {
  (void)assertions;
  const struct sluice_members origins = {(size_t)ompi_group_size(group), group, member_name, NULL};
  return sluice_post(window_of(win), &origins);
}

static int complete(ompi_win_t* win) { return sluice_complete(window_of(win)); }

static int wait_for_origins(ompi_win_t* win) { return sluice_wait(window_of(win)); }

static int test(ompi_win_t* win, int* done) { return sluice_test(window_of(win), done); }

void osc_sluice_add_synchronization(ompi_osc_base_module_t* module) {
  module->osc_lock = lock;
  module->osc_unlock = unlock;
  module->osc_lock_all = lock_all;
  module->osc_unlock_all = unlock_all;
  module->osc_flush = flush;
  module->osc_flush_all = flush_all;
  module->osc_flush_local = flush_local;
  module->osc_flush_local_all = flush_local_all;
  module->osc_sync = sync_copies;
  module->osc_fence = fence;
  module->osc_start = start;
  module->osc_complete = complete;
  module->osc_post = post;
  module->osc_wait = wait_for_origins;
  module->osc_test = test;
}
