/* Each of these ends the job. */
#include "harness.h"

static void bad_pe(void* area, void* other_area) {
  (void)other_area;
  if (rank == 0) shmem_long_atomic_inc(area, 77);
}

static void on_the_stack(void* area, void* other_area) {
  (void)area, (void)other_area;
  long local = 0;
  if (rank == 0) shmem_long_p(&local, 1, right);
}

/* Open MPI checks only the first byte. */
static void past_the_end(void* area, void* other_area) {
  if (rank == 0) shmem_getmem(other_area, area, (size_t)1 << 40, right);
}

static void bad_comparison(void* area, void* other_area) {
  (void)other_area;
  if (rank == 0) shmem_long_wait_until(area, 99, 0);
}

static void never_set(void* area, void* other_area) {
  (void)other_area;
  if (rank == 0) shmem_long_wait_until(area, SHMEM_CMP_NE, 0);
}

static void never_found(void* area, void* other_area) {
  (void)other_area;
  while (rank == 0 && !shmem_long_test(area, SHMEM_CMP_NE, 0)) continue;
}

const struct scenario misuse_scenarios[] = {{"bad-pe", bad_pe},
                                            {"on-the-stack", on_the_stack},
                                            {"past-the-end", past_the_end},
                                            {"never-set", never_set},
                                            {"never-found", never_found},
                                            {"bad-comparison", bad_comparison},
                                            {0}};
