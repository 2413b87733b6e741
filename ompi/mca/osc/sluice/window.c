/* A window's life, its memory and its info keys. */
#include "ompi/mca/osc/sluice/osc_sluice.h"

#include <stdlib.h>
#include <string.h>

static int free_window(ompi_win_t* win) {
  struct osc_sluice_module* module = (struct osc_sluice_module*)win->w_osc_module;
  if (module->fortran_handle != 0) win->w_f_to_c_index = module->fortran_handle;
  /* Open MPI frees leaked windows in each rank's own order, after the job's last barrier. */
  const int error = runtime_is_ending() ? MPI_SUCCESS : sluice_close_window(window_of(win));
  if (error != MPI_SUCCESS) {
    /* Open MPI drops the info and the Fortran handle even when the free fails. */
    OBJ_RETAIN(win->super.s_info);
    module->fortran_handle = win->w_f_to_c_index;
    win->w_f_to_c_index = -1;
    return error;
  }
  /* The handle stays valid: the delete callbacks of its attributes run after this, and may use it.
   */
  sluice_end_window(window_of(win));
  free(module);
  win->w_osc_module = NULL;
  return MPI_SUCCESS;
}

static int attach(ompi_win_t* win, void* base, size_t size) {
  return sluice_attach(window_of(win), base, size);
}

static int detach(ompi_win_t* win, const void* base) { return sluice_detach(window_of(win), base); }

static int shared_query(ompi_win_t* win, int rank, size_t* size, osc_unit* disp_unit, void* base) {
  uint64_t bytes = 0;
  uint64_t unit = 1;
  const int error = sluice_shared_query(window_of(win), rank == MPI_PROC_NULL ? NULL : &rank,
                                        &bytes, &unit, base);
  *size = bytes;
  *disp_unit = (osc_unit)unit;
  return error;
}

static bool find_hint(void* info, const char* key, char* value, size_t room) {
  return info && find_info(info, key, value, room);
}

static info_text change_hint(opal_infosubscriber_t* win, info_text key, info_text value) {
  return (info_text)sluice_hint(window_of((ompi_win_t*)win), key, value);
}

/* Open MPI 4 reports what was typed, so that is replaced by the value in force first. */
static void publish_hints(ompi_win_t* win) {
  const char* key = NULL;
  for (size_t i = 0; (key = sluice_hint_key(i)) != NULL; i++) {
    char value[MPI_MAX_INFO_VAL];
    snprintf(value, sizeof value, "%s", sluice_hint(window_of(win), key, NULL));
    opal_info_set(win->super.s_info, key, value);
    if (strlen(key) > LONGEST_SUBSCRIBED_KEY) continue;
    opal_infosubscribe_subscribe(&win->super, (info_text)key, value, change_hint);
  }
}

static enum sluice_flavor flavor_of(int flavor) {
  switch (flavor) {
    case MPI_WIN_FLAVOR_ALLOCATE: return SLUICE_ALLOCATE;
    case MPI_WIN_FLAVOR_SHARED: return SLUICE_SHARED;
    case MPI_WIN_FLAVOR_DYNAMIC: return SLUICE_DYNAMIC;
    default: return SLUICE_CREATE;
  }
}

int osc_sluice_make_window(const struct osc_sluice_creation* wanted,
                           const struct sluice_group* group) {
  ompi_win_t* win = wanted->win;
  void** base = wanted->base;
  struct osc_sluice_module* module = calloc(1, sizeof *module + sluice_window_bytes());
  const struct sluice_window_plan plan = {
      .flavor = flavor_of(wanted->flavor),
      .base = wanted->flavor == MPI_WIN_FLAVOR_CREATE ? *base : NULL,
      .bytes = wanted->size,
      .unit = (uint64_t)wanted->disp_unit,
      .name = win->w_name,
      .info = wanted->info,
      .find_hint = find_hint,
  };
  void* start = NULL;
  const int error = sluice_make_window(group, &plan, module ? module->window : NULL, &start);
  if (error != MPI_SUCCESS || !module) {
    free(module);
    return error;
  }
  if (base) *base = start;
  module->super.osc_free = free_window;
  module->super.osc_win_attach = attach;
  module->super.osc_win_detach = detach;
  module->super.osc_win_shared_query = shared_query;
  osc_sluice_add_communication(&module->super);
  osc_sluice_add_synchronization(&module->super);
  win->w_osc_module = &module->super;
  publish_hints(win);
  return MPI_SUCCESS;
}
