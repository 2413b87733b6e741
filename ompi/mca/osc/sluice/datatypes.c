/* Open MPI's datatypes as layouts. A derived type is flattened once, and the layout kept as an
 * attribute, which ends with the type. No operation refers to a layout after its call returns. */
#include "ompi/mca/osc/sluice/osc_sluice.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include "opal/datatype/opal_datatype_internal.h"

const struct sluice_type* osc_sluice_named_types[OSC_SLUICE_NAMED_TYPES];

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static int layout_key = MPI_KEYVAL_INVALID;

static struct sluice_step read_step(const void* steps, size_t index) {
  const dt_elem_desc_t* step = (const dt_elem_desc_t*)steps + index;
  const uint16_t type = step->elem.common.type;
  if (type == OPAL_DATATYPE_END_LOOP) return (struct sluice_step){.what = SLUICE_END_LOOP};
  if (type == OPAL_DATATYPE_LOOP) {
    return (struct sluice_step){SLUICE_LOOP, 0, 0, step->loop.loops, step->loop.extent};
  }
  return (struct sluice_step){SLUICE_RUN, step->elem.disp,
                              step->elem.blocklen * opal_datatype_basicDatatypes[type]->size,
                              step->elem.count, step->elem.extent};
}

/* The plain description keeps elements whole, which the optimized one does not promise. */
static struct sluice_type_map map_of(const ompi_datatype_t* type) {
  const opal_datatype_t* plain = &type->super;
  return (struct sluice_type_map){plain->ub - plain->lb, plain->size > 0 ? plain->desc.used : 0,
                                  plain->desc.desc, read_step};
}

/* Types that Open MPI's flags do not tell apart. MPI_CHAR counts as an integer, as it does for
 * every stock component. */
static enum sluice_kind kind_of(const ompi_datatype_t* type) {
  const struct {
    enum sluice_kind kind;
    MPI_Datatype types[12];
  } listed[] = {
      {SLUICE_UNSIGNED,
       {MPI_UNSIGNED_CHAR, MPI_UNSIGNED_SHORT, MPI_UNSIGNED, MPI_UNSIGNED_LONG,
        MPI_UNSIGNED_LONG_LONG, MPI_UINT8_T, MPI_UINT16_T, MPI_UINT32_T, MPI_UINT64_T}},
      {(char)-1 < 0 ? SLUICE_SIGNED : SLUICE_UNSIGNED, {MPI_CHAR}},
      {SLUICE_SIGNED,
       {MPI_SIGNED_CHAR, MPI_SHORT, MPI_INT, MPI_LONG, MPI_LONG_LONG, MPI_INT8_T, MPI_INT16_T,
        MPI_INT32_T, MPI_INT64_T}},
      {SLUICE_FORTRAN_INTEGER, {MPI_AINT, MPI_OFFSET, MPI_COUNT}},
      {SLUICE_LOGICAL,
       {MPI_C_BOOL, MPI_CXX_BOOL, MPI_LOGICAL, &ompi_mpi_logical1.dt, &ompi_mpi_logical2.dt,
        &ompi_mpi_logical4.dt, &ompi_mpi_logical8.dt}},
      {SLUICE_BYTE, {MPI_BYTE}},
      {SLUICE_REAL_INT_PAIR, {MPI_FLOAT_INT, MPI_DOUBLE_INT, MPI_LONG_DOUBLE_INT}},
      {SLUICE_INTEGER_INT_PAIR, {MPI_SHORT_INT, MPI_2INT, MPI_LONG_INT, MPI_2INTEGER}},
      {SLUICE_REAL_PAIR, {MPI_2REAL, MPI_2DOUBLE_PRECISION}},
      {SLUICE_FORTRAN_REAL, {&ompi_mpi_real16.dt}},
      {SLUICE_FORTRAN_COMPLEX, {&ompi_mpi_complex32.dt}},
      {SLUICE_OPAQUE, {MPI_WCHAR, MPI_CHARACTER, MPI_PACKED, MPI_2COMPLEX, MPI_2DOUBLE_COMPLEX}},
  };
  for (size_t row = 0; row < sizeof listed / sizeof *listed; row++) {
    for (const MPI_Datatype* member = listed[row].types; *member; member++) {
      if (*member == type) return listed[row].kind;
    }
  }
  switch (type->super.flags & OMPI_DATATYPE_FLAG_DATA_TYPE) {
    case OMPI_DATATYPE_FLAG_DATA_INT: return SLUICE_FORTRAN_INTEGER;
    case OMPI_DATATYPE_FLAG_DATA_FLOAT: return SLUICE_REAL;
    case OMPI_DATATYPE_FLAG_DATA_COMPLEX: return SLUICE_COMPLEX;
    default: return SLUICE_OPAQUE;
  }
}

/* Predefined types live as long as the library, and those of MPI_Type_create_f90_real and its kin
 * may have any handle. The caller holds the mutex. */
static struct predefined {
  const ompi_datatype_t* type;
  struct sluice_type* converted;
  struct predefined* next;
} * predefined_types;

static const struct sluice_type* predefined_type(const ompi_datatype_t* type) {
  for (const struct predefined* known = predefined_types; known; known = known->next) {
    if (known->type == type) return known->converted;
  }
  const struct sluice_type_map map = map_of(type);
  struct predefined* added = malloc(sizeof *added);
  if (!added) return NULL;
  *added = (struct predefined){type, sluice_predefined_type(&map, kind_of(type), type->name),
                               predefined_types};
  predefined_types = added;
  return added->converted;
}

static int drop_layout(MPI_Datatype type, int key, void* layout, void* unused) {
  (void)type, (void)key, (void)unused;
  sluice_free_type(layout);
  return MPI_SUCCESS;
}

void osc_sluice_prepare_types(void) {
  pthread_mutex_lock(&mutex);
  if (layout_key == MPI_KEYVAL_INVALID) {
    PMPI_Type_create_keyval(MPI_TYPE_NULL_COPY_FN, drop_layout, &layout_key, NULL);
    for (int handle = 0; handle < OSC_SLUICE_NAMED_TYPES; handle++) {
      const ompi_datatype_t* type =
          opal_pointer_array_get_item(&ompi_datatype_f_to_c_table, handle);
      if (type && ompi_datatype_is_predefined(type) && type->super.size > 0) {
        osc_sluice_named_types[handle] = predefined_type(type);
      }
    }
  }
  pthread_mutex_unlock(&mutex);
}

void osc_sluice_forget_types(void) {
  layout_key = MPI_KEYVAL_INVALID;
  memset(osc_sluice_named_types, 0, sizeof osc_sluice_named_types);
  while (predefined_types) {
    struct predefined* gone = predefined_types;
    predefined_types = gone->next;
    sluice_free_type(gone->converted);
    free(gone);
  }
}

static const struct sluice_type* cached_layout(ompi_datatype_t* type) {
  void* layout = NULL;
  int present = 0;
  PMPI_Type_get_attr(type, layout_key, &layout, &present);
  return present ? layout : NULL;
}

static int convert(ompi_win_t* win, const char* call, ompi_datatype_t* type,
                   const struct sluice_type** found) {
  const bool predefined = ompi_datatype_is_predefined(type);
  *found = predefined ? predefined_type(type) : cached_layout(type);
  if (*found || predefined) return *found ? MPI_SUCCESS : MPI_ERR_NO_MEM;

  const ompi_datatype_t* basic =
      type->args ? ompi_datatype_get_single_predefined_type_from_args(type) : NULL;
  const struct sluice_type_map map = map_of(type);
  struct sluice_type* made = NULL;
  const int error =
      sluice_derived_type(window_of(win), call, &map, basic ? predefined_type(basic) : NULL, &made);
  *found = made;
  return error != MPI_SUCCESS ? error : PMPI_Type_set_attr(type, layout_key, made);
}

int osc_sluice_find_type(ompi_win_t* win, const char* call, ompi_datatype_t* type,
                         const struct sluice_type** found) {
  *found = NULL;
  if (!type || type == MPI_DATATYPE_NULL || !ompi_datatype_is_committed(type)) return MPI_SUCCESS;
  *found = ompi_datatype_is_predefined(type) ? named_type(type) : cached_layout(type);
  if (*found) return MPI_SUCCESS;
  pthread_mutex_lock(&mutex);
  const int error = convert(win, call, type, found);
  pthread_mutex_unlock(&mutex);
  return error;
}
