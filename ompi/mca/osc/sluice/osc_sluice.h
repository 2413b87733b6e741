/* The osc component: turns Open MPI's objects into plain values for ompi/rma. */
#pragma once

#include "ompi/mca/common/sluice/common_sluice.h"

#include "ompi/datatype/ompi_datatype.h"
#include "ompi/mca/osc/osc.h"
#include "ompi/rma/c_api.h"
#include "ompi/win/win.h"

/* Open MPI 6 widened counts and displacement units, for the large-count calls. */
#if OMPI_MAJOR_VERSION >= 6
#define OSC_INTERFACE_VERSION OMPI_OSC_BASE_VERSION_4_0_0
typedef size_t osc_count;
typedef ptrdiff_t osc_unit;
#else
#define OSC_INTERFACE_VERSION OMPI_OSC_BASE_VERSION_3_0_0
typedef int osc_count;
typedef int osc_unit;
#endif

struct osc_sluice_module {
  ompi_osc_base_module_t super;
  int fortran_handle;   /* kept here from a refused free until the next */
  max_align_t window[]; /* in place, as each load on the way to a batch delays the next call */
};

static inline struct sluice_window* window_of(const ompi_win_t* win) {
  return (struct sluice_window*)((struct osc_sluice_module*)win->w_osc_module)->window;
}

/* Each fills in its part of a module's functions. */
void osc_sluice_add_communication(ompi_osc_base_module_t* module);
void osc_sluice_add_synchronization(ompi_osc_base_module_t* module);

/* What Open MPI asks of the component that is to make a window. */
struct osc_sluice_creation {
  ompi_win_t* win;
  void** base;
  size_t size;
  osc_unit disp_unit;
  MPI_Comm comm;
  opal_info_t* info;
  int flavor;
};

/* selection.c. During Open MPI's start-up, if Sluice outranks all others. Their queries start UCX
 * or look up every peer, and are then made only for a window that Sluice hands over. */
void osc_sluice_put_off_other_queries(void);
/* Collective. Sets `*other` on all ranks, or on none, if Sluice is not to serve. */
int osc_sluice_select(const struct osc_sluice_creation* wanted, const struct sluice_group* group,
                      ompi_osc_base_component_t** other);

/* window.c */
int osc_sluice_make_window(const struct osc_sluice_creation* wanted,
                           const struct sluice_group* group);

/* creation_error.c. Makes `error_class` the outcome of the window creation that is failing. */
void osc_sluice_fail_creation_with(MPI_Comm comm, int error_class);

/* datatypes.c. The named types are found by their Fortran handles. */
enum { OSC_SLUICE_NAMED_TYPES = 128 };
extern const struct sluice_type* osc_sluice_named_types[OSC_SLUICE_NAMED_TYPES];

static inline const struct sluice_type* named_type(const ompi_datatype_t* type) {
  const uint32_t handle = (uint32_t)type->d_f_to_c_index;
  return handle < OSC_SLUICE_NAMED_TYPES ? osc_sluice_named_types[handle] : NULL;
}

/* During Open MPI's start-up. */
void osc_sluice_allow_any_hint(void);

void osc_sluice_prepare_types(void);
void osc_sluice_forget_types(void);
/* Leaves `*found` null for a type that is null or not committed. */
int osc_sluice_find_type(ompi_win_t* win, const char* call, ompi_datatype_t* type,
                         const struct sluice_type** found);

/* request.c. For an operation that has been issued and is still pending. */
int osc_sluice_await(ompi_win_t* win, int rank, void* pending, MPI_Request* request);
