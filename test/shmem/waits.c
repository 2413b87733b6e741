/* What wait_until and test compare, and what they return. */
#include "harness.h"

static void comparisons(void* area, void* other_area) {
  short* narrow = area;
  int* middle = (int*)area + 1;
  long* wide = other_area;
  *narrow = -1, narrow[1] = 5, *middle = -1, *wide = -(1L << 40);
  for (int step = -1; step <= 1; step++) {
    const struct {
      int comparison, holds;
    } cases[] = {{SHMEM_CMP_EQ, step == 0}, {SHMEM_CMP_NE, step != 0}, {SHMEM_CMP_LT, step > 0},
                 {SHMEM_CMP_LE, step >= 0}, {SHMEM_CMP_GT, step < 0},  {SHMEM_CMP_GE, step <= 0}};
    for (int i = 0; i < 6; i++) {
      REQUIRE(shmem_short_test(narrow, cases[i].comparison, step - 1) == cases[i].holds);
      REQUIRE(shmem_int_test(middle, cases[i].comparison, step - 1) == cases[i].holds);
      REQUIRE(shmem_long_test(wide, cases[i].comparison, *wide + step) == cases[i].holds);
    }
  }
#if HAS_OPENSHMEM_1_5
  REQUIRE(shmem_uint_test((unsigned*)middle, SHMEM_CMP_GT, 1));
  REQUIRE(shmem_ushort_test((unsigned short*)narrow, SHMEM_CMP_GT, 1));
  REQUIRE(shmem_size_test((size_t*)wide, SHMEM_CMP_GT, 1));
#endif
}

#if HAS_OPENSHMEM_1_5
static void arrays(int* flags) {
  int values[] = {1, 2, 3, 4};
  const int ends_only[] = {0, 1, 1, 0};
  const int none[] = {1, 1, 1, 1};
  size_t found[4];
  REQUIRE(shmem_int_test_any(flags, 4, NULL, SHMEM_CMP_NE, 0) == SIZE_MAX);
  REQUIRE(shmem_int_test_some(flags, 4, found, NULL, SHMEM_CMP_NE, 0) == 0);
  REQUIRE(shmem_int_wait_until_any(flags, 4, none, SHMEM_CMP_NE, 0) == SIZE_MAX);
  REQUIRE(shmem_int_wait_until_some(flags, 0, found, NULL, SHMEM_CMP_NE, 0) == 0);
  shmem_int_wait_until_all(flags, 4, none, SHMEM_CMP_NE, 0);
  shmem_barrier_all();

  shmem_int_p(flags + 3, 4, right);
  REQUIRE(shmem_int_wait_until_any_vector(flags, 4, NULL, SHMEM_CMP_EQ, values) == 3);
  REQUIRE(shmem_int_wait_until_some(flags, 4, found, NULL, SHMEM_CMP_GT, 0) == 1 && *found == 3);
  REQUIRE(!shmem_int_test_all(flags, 4, ends_only, SHMEM_CMP_NE, 0));
  shmem_barrier_all();

  shmem_int_p(flags, 1, right);
  shmem_int_wait_until_all_vector(flags, 4, ends_only, SHMEM_CMP_EQ, values);
  REQUIRE(shmem_int_test_all_vector(flags, 4, ends_only, SHMEM_CMP_EQ, values));
  REQUIRE(shmem_int_test_some_vector(flags, 4, found, NULL, SHMEM_CMP_LT, values) == 2);
  REQUIRE(found[0] == 1 && found[1] == 2);
  REQUIRE(shmem_int_wait_until_some_vector(flags, 4, found, NULL, SHMEM_CMP_EQ, values) == 2);
  unsigned returned = 0;
  for (int i = 0; i < 100; i++) {
    returned |= 1U << shmem_int_test_any_vector(flags, 4, NULL, SHMEM_CMP_EQ, values);
  }
  REQUIRE(returned == (1 | 1 << 3));
}
#endif

static void waits(void* area, void* other_area) {
  comparisons(area, other_area);
#if HAS_OPENSHMEM_1_5
  arrays((int*)area + 8);
#endif
}

const struct scenario wait_scenarios[] = {{"waits", waits}, {0}};
