/* wait_until and test, for one variable and for arrays. */
#include "oshmem/mca/spml/sluice/spml_sluice.h"

static const struct integer {
  uint8_t width;
  bool is_unsigned;
} integers[] = {[SHMEM_SHORT] = {sizeof(short)},
                [SHMEM_INT] = {sizeof(int)},
                [SHMEM_LONG] = {sizeof(long)},
                [SHMEM_LLONG] = {sizeof(long long)},
                [SHMEM_INT32_T] = {sizeof(int32_t)},
                [SHMEM_INT64_T] = {sizeof(int64_t)},
                [SHMEM_FINT] = {sizeof(MPI_Fint)},
                [SHMEM_FINT4] = {sizeof(int32_t)},
                [SHMEM_FINT8] = {sizeof(int64_t)},
#define UNSIGNED_ROW(code, type) [code] = {sizeof(type), true},
                UNSIGNED_TYPES(UNSIGNED_ROW) SINCE_5([SHMEM_PTRDIFF_T] = {sizeof(ptrdiff_t)})};

static unsigned orders_for(int comparison) {
  switch (comparison) {
    case SHMEM_CMP_EQ: return SLUICE_EQUAL;
    case SHMEM_CMP_NE: return SLUICE_LESS | SLUICE_GREATER;
    case SHMEM_CMP_LT: return SLUICE_LESS;
    case SHMEM_CMP_LE: return SLUICE_LESS | SLUICE_EQUAL;
    case SHMEM_CMP_GT: return SLUICE_GREATER;
    case SHMEM_CMP_GE: return SLUICE_GREATER | SLUICE_EQUAL;
    default: return 0;
  }
}

static size_t look(struct sluice_shmem_watch watch, int comparison, int type, bool blocking) {
  if ((size_t)type < sizeof integers / sizeof *integers) {
    watch.width = integers[type].width;
    watch.is_signed = !integers[type].is_unsigned;
  }
  watch.orders = orders_for(comparison);
  return sluice_shmem_watch(&watch, blocking);
}

static struct sluice_shmem_watch single(const void* variable, const void* value) {
  return (struct sluice_shmem_watch){.variables = variable, .count = 1, .values = value};
}

static int wait_for_one(void* variable, int comparison, void* value, int type) {
  look(single(variable, value), comparison, type, true);
  return OSHMEM_SUCCESS;
}

static int test_one(void* variable, int comparison, void* value, int type, int* satisfied) {
  *satisfied = (int)look(single(variable, value), comparison, type, false);
  return OSHMEM_SUCCESS;
}

/* The twelve calls on arrays differ in their quorum, in whether they block, and in whether each
 * variable has a value of its own. */
#define LOOK(QUORUM, INDICES, ONE_VALUE, BLOCKING)           \
  look((struct sluice_shmem_watch){.variables = variables,   \
                                   .count = count,           \
                                   .excluded = excluded,     \
                                   .values = values,         \
                                   .one_value = (ONE_VALUE), \
                                   .quorum = (QUORUM),       \
                                   .indices = (INDICES)},    \
       comparison, type, BLOCKING)
#define HEAD void *variables, int comparison, void *values, size_t count
#define TAIL const int *excluded, int type
#define ARRAY_CALLS(SUFFIX, ONE_VALUE)                                                            \
  static void wait_all##SUFFIX(HEAD, TAIL) { LOOK(SLUICE_ALL, NULL, ONE_VALUE, true); }           \
  static size_t wait_any##SUFFIX(HEAD, TAIL) { return LOOK(SLUICE_ANY, NULL, ONE_VALUE, true); }  \
  static size_t wait_some##SUFFIX(HEAD, size_t* found, TAIL) {                                    \
    return LOOK(SLUICE_SOME, found, ONE_VALUE, true);                                             \
  }                                                                                               \
  static int test_all##SUFFIX(HEAD, TAIL) {                                                       \
    return (int)LOOK(SLUICE_ALL, NULL, ONE_VALUE, false);                                         \
  }                                                                                               \
  static size_t test_any##SUFFIX(HEAD, TAIL) { return LOOK(SLUICE_ANY, NULL, ONE_VALUE, false); } \
  static size_t test_some##SUFFIX(HEAD, size_t* found, TAIL) {                                    \
    return LOOK(SLUICE_SOME, found, ONE_VALUE, false);                                            \
  }
#define OFFER(QUORUM)                                                 \
  module->spml_wait_until_##QUORUM = wait_##QUORUM;                   \
  module->spml_wait_until_##QUORUM##_vector = wait_##QUORUM##_vector; \
  module->spml_test_##QUORUM = test_##QUORUM;                         \
  module->spml_test_##QUORUM##_vector = test_##QUORUM##_vector

SINCE_5(ARRAY_CALLS(, true) ARRAY_CALLS(_vector, false))

void spml_sluice_offer_waits(mca_spml_base_module_t* module) {
  module->spml_wait = wait_for_one;
  module->spml_test = test_one;
  SINCE_5(OFFER(all); OFFER(any); OFFER(some);)
}
