/* OpenSHMEM's atomics, through the table that spml/sluice exports. */
#include "oshmem/mca/common/sluice/team.h"

#include <string.h>

#include "oshmem/symmetric/c_api.h"
#include "sluice_version.h"

static const struct sluice_shmem_atomics* engine;

#define UPDATE(NAME, OP)                                                                          \
  static int NAME(shmem_ctx_t context, void* symmetric, uint64_t operand, size_t bytes, int pe) { \
    engine->update(symmetric, operand, bytes, pe_in(context, pe), OP);                            \
    return OSHMEM_SUCCESS;                                                                        \
  }

/* To the nonblocking form, `unused` is a variable on the caller's stack. */
#define FETCH(NAME, OP)                                                                   \
  static int NAME(shmem_ctx_t context, void* symmetric, void* result, uint64_t operand,   \
                  size_t bytes, int pe) {                                                 \
    engine->fetch(symmetric, result, operand, bytes, pe_in(context, pe), OP, true);       \
    return OSHMEM_SUCCESS;                                                                \
  }                                                                                       \
  SINCE_5(static int start_##NAME(shmem_ctx_t context, void* result, void* symmetric,     \
                                  void* unused, uint64_t operand, size_t bytes, int pe) { \
    (void)unused;                                                                         \
    engine->fetch(symmetric, result, operand, bytes, pe_in(context, pe), OP, false);      \
    return OSHMEM_SUCCESS;                                                                \
  })

UPDATE(add, SLUICE_ADD)
UPDATE(bit_and, SLUICE_AND)
UPDATE(bit_or, SLUICE_OR)
UPDATE(bit_xor, SLUICE_XOR)
SINCE_6(UPDATE(set, SLUICE_SET))
FETCH(fetch_add, SLUICE_ADD)
FETCH(fetch_and, SLUICE_AND)
FETCH(fetch_or, SLUICE_OR)
FETCH(fetch_xor, SLUICE_XOR)
FETCH(swap, SLUICE_SET)

/* shmem_clear_lock must complete the holder's puts, but Open MPI's ticket lock has no quiet, and
 * the next holder would overtake a batch. That lock is always cleared through a compare-and-swap,
 * and first tried with one that puts the PE's number, plus one, in the upper half of a zero word.
 * So once a PE has made such a bid, its every compare-and-swap begins with a quiet. */
static void complete_critical_section(uint64_t expected, uint64_t operand, size_t bytes) {
  static _Atomic bool uses_ticket_locks;
  if (uses_ticket_locks) {
    engine->quiet();
  } else if (expected == 0 && operand == (uint64_t)(oshmem_my_proc_id() + 1) << 4 * bytes) {
    uses_ticket_locks = true;
  }
}

static int compare_swap(shmem_ctx_t context, void* symmetric, uint64_t* result, uint64_t expected,
                        uint64_t operand, size_t bytes, int pe) {
  complete_critical_section(expected, operand, bytes);
  engine->compare_swap(symmetric, result, expected, operand, bytes, pe_in(context, pe), true);
  return OSHMEM_SUCCESS;
}

SINCE_5(static int start_compare_swap(shmem_ctx_t context, void* result, void* symmetric,
                                      uint64_t* unused, uint64_t expected, uint64_t operand,
                                      size_t bytes, int pe) {
  (void)unused;
  engine->compare_swap(symmetric, result, expected, operand, bytes, pe_in(context, pe), false);
  return OSHMEM_SUCCESS;
})

static int component_startup(bool progress_threads, bool threads) {
  (void)progress_threads, (void)threads;
  const char* spml = mca_spml_base_selected_component.spmlm_version.mca_component_name;
  if (strcmp(spml, "sluice") != 0) return OSHMEM_ERR_NOT_AVAILABLE;
  engine = mca_spml.self;
  return OSHMEM_SUCCESS;
}

static mca_atomic_base_module_t* component_query(int* priority) {
  *priority = 100; /* above atomic/basic, whose lock excludes nothing of ours */
  mca_atomic_base_module_t* module = OBJ_NEW(mca_atomic_base_module_t);
  if (!module) return NULL;
  module->atomic_add = add;
  module->atomic_and = bit_and;
  module->atomic_or = bit_or;
  module->atomic_xor = bit_xor;
  module->atomic_fadd = fetch_add;
  module->atomic_fand = fetch_and;
  module->atomic_for = fetch_or;
  module->atomic_fxor = fetch_xor;
  module->atomic_swap = swap;
  module->atomic_cswap = compare_swap;
  SINCE_5(module->atomic_fadd_nb = start_fetch_add; module->atomic_fand_nb = start_fetch_and;
          module->atomic_for_nb = start_fetch_or; module->atomic_fxor_nb = start_fetch_xor;
          module->atomic_swap_nb = start_swap; module->atomic_cswap_nb = start_compare_swap;)
  SINCE_6(module->atomic_set = set;)
  return module;
}

mca_atomic_base_component_t mca_atomic_sluice_component = {
    .atomic_version =
        {
            MCA_ATOMIC_BASE_VERSION_2_0_0,
            .mca_component_name = "sluice",
            MCA_BASE_MAKE_VERSION(component, SLUICE_MAJOR, SLUICE_MINOR, SLUICE_RELEASE),
        },
    .atomic_startup = component_startup,
    .atomic_query = component_query,
};
