/* Open MPI reads two info keys before it selects a component, and fails the creation if it does not
 * know their values. The standard lets no hint do that, and Sluice reads the values itself. */
#include "ompi/mca/osc/sluice/osc_sluice.h"

#include "ompi/mca/hook/base/base.h"

static mca_base_var_enum_vfs_fn_t read_ops, read_order;

/* On failure, `value` keeps the default that Open MPI has put there. */
static int read_ops_or_default(mca_base_var_enum_t* values, const char* text, int* value) {
  read_ops(values, text, value);
  return OPAL_SUCCESS;
}

static int read_order_or_default(mca_base_var_enum_t* values, const char* text, int* value) {
  read_order(values, text, value);
  return OPAL_SUCCESS;
}

static void after_init(int argc, char** argv, int requested, int* provided) {
  (void)argc, (void)argv, (void)requested, (void)provided;
  if (ompi_win_accumulate_ops->value_from_string == read_ops_or_default) return;
  read_ops = ompi_win_accumulate_ops->value_from_string;
  read_order = ompi_win_accumulate_order->super.value_from_string;
  ompi_win_accumulate_ops->value_from_string = read_ops_or_default;
  ompi_win_accumulate_order->super.value_from_string = read_order_or_default;
}

void osc_sluice_allow_any_hint(void) {
  static ompi_hook_base_component_t hooks = {.hookm_mpi_init_bottom = after_init};
  ompi_hook_base_register_callbacks(&hooks);
}
