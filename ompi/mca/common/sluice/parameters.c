/* MCA parameters and MPI_T variables, from the engine's tables. */
#include "ompi/mca/common/sluice/common_sluice.h"

#include <stdlib.h>
#include <string.h>

#include "opal/mca/base/mca_base_pvar.h"
#include "opal/mca/base/mca_base_var.h"

enum { MOST_PARAMETERS = 64 };

/* All are strings, so that the engine reads sizes such as 64k and words the refusals. */
static char* typed[MOST_PARAMETERS];

static int read_counter(const mca_base_pvar_t* pvar, void* value, void* object) {
  (void)object;
  *(unsigned long long*)value = sluice_read_counter((size_t)pvar->ctx);
  return OPAL_SUCCESS;
}

static int find_variable(const char* component, const char* name) {
  return mca_base_var_find("ompi", "osc", component, name);
}

void sluice_common_register(void) {
  if (find_variable("sluice", "priority") >= 0) return;
  struct sluice_parameter parameter;
  for (size_t i = 0; i < MOST_PARAMETERS && sluice_describe_parameter(i, &parameter); i++) {
    char help[512];
    snprintf(help, sizeof help, "%s (%s)", parameter.help, parameter.range);
    typed[i] = (char*)parameter.fallback;
    mca_base_var_register("ompi", "osc", "sluice", parameter.name, help, MCA_BASE_VAR_TYPE_STRING,
                          NULL, 0, 0, OPAL_INFO_LVL_1, MCA_BASE_VAR_SCOPE_READONLY, &typed[i]);
  }
  static const int classes[] = {[SLUICE_COUNT] = MCA_BASE_PVAR_CLASS_COUNTER,
                                [SLUICE_TIME] = MCA_BASE_PVAR_CLASS_TIMER,
                                [SLUICE_PEAK] = MCA_BASE_PVAR_CLASS_HIGHWATERMARK};
  struct sluice_counter counter;
  for (size_t i = 0; sluice_describe_counter(i, &counter); i++) {
    mca_base_pvar_register("ompi", "osc", "sluice", counter.name, counter.help, OPAL_INFO_LVL_4,
                           classes[counter.kind], MCA_BASE_VAR_TYPE_UNSIGNED_LONG_LONG, NULL,
                           MCA_BASE_VAR_BIND_NO_OBJECT,
                           MCA_BASE_PVAR_FLAG_READONLY | MCA_BASE_PVAR_FLAG_CONTINUOUS,
                           read_counter, NULL, NULL, (void*)i);
  }
}

/* The variable's storage, or null if nobody has set it. */
static const void* value_if_set(int index) {
  const void* value = NULL;
  mca_base_var_source_t source = MCA_BASE_VAR_SOURCE_DEFAULT;
  if (index >= 0) mca_base_var_get_value(index, &value, &source, NULL);
  return source == MCA_BASE_VAR_SOURCE_DEFAULT ? NULL : value;
}

static const char* own_value(const char* name) {
  const char* const* value = value_if_set(find_variable("sluice", name));
  if (!value) return NULL;
  return *value ? *value : "";
}

int sluice_common_priority(void) { return sluice_parse_priority(own_value("priority")); }

/* Where osc/ucx is not loaded, or lacks the parameter, registering it is what reads it from the
 * environment and the parameter files. */
static const char* ucx_value(const char* name) {
  static struct inherited {
    const char* name;
    mca_base_var_type_t type;
    mca_base_var_storage_t storage;
    char shown[16];
  } table[] = {
      {.name = "enable_nonblocking_accumulate", .type = MCA_BASE_VAR_TYPE_BOOL},
      {.name = "outstanding_ops_flush_threshold", .type = MCA_BASE_VAR_TYPE_INT},
      {.name = "acc_single_intrinsic", .type = MCA_BASE_VAR_TYPE_BOOL},
      {.name = "no_locks", .type = MCA_BASE_VAR_TYPE_BOOL},
  };
  for (struct inherited* row = table; row < table + sizeof table / sizeof *table; row++) {
    if (strcmp(row->name, name) != 0) continue;
    int index = find_variable("ucx", name);
    if (index < 0) {
      index = mca_base_var_register("ompi", "osc", "ucx", name, "Read by osc/sluice", row->type,
                                    NULL, 0, MCA_BASE_VAR_FLAG_INTERNAL, OPAL_INFO_LVL_9,
                                    MCA_BASE_VAR_SCOPE_READONLY, &row->storage);
    }
    const mca_base_var_storage_t* value = value_if_set(index);
    if (!value) return NULL;
    if (row->type == MCA_BASE_VAR_TYPE_BOOL) return *(const bool*)value ? "true" : "false";
    /* To osc/ucx a threshold of zero means that nothing may stay outstanding; one is the nearest.
     */
    snprintf(row->shown, sizeof row->shown, "%d", *(const int*)value ? *(const int*)value : 1);
    return row->shown;
  }
  return NULL;
}

const char* const* sluice_common_values(void) {
  static const char* values[MOST_PARAMETERS];
  struct sluice_parameter parameter;
  for (size_t i = 0; i < MOST_PARAMETERS && sluice_describe_parameter(i, &parameter); i++) {
    values[i] = own_value(parameter.name);
    if (!values[i]) values[i] = ucx_value(parameter.name);
  }
  return values;
}
