/* The calls that libsluice-shmem.so mends. */
#include "harness.h"

static void put_after_calloc(void* area, void* other_area) {
  (void)area, (void)other_area;
  enum { WORDS = 1 << 20 };
  for (int round = 1; round <= 10; round++) {
    long* block = shmem_calloc(WORDS, sizeof *block);
    REQUIRE(block[0] == 0);
    shmem_long_p(&block[WORDS - 1], round, right);
    shmem_barrier_all();
    REQUIRE(block[WORDS - 1] == round);
    block[0] = round;
    shmem_free(block);
  }
}

static void put_before_realloc(void* area, void* other_area) {
  (void)area, (void)other_area;
  long* block = shmem_calloc(1, sizeof *block);
  shmem_long_p(block, 1 + rank, right);
  block = shmem_realloc(block, AREA_BYTES);
  REQUIRE(*block == 1 + left);
  REQUIRE(!shmem_realloc(block, 0));
}

/* On one PE alone, so that a barrier would hang. */
static void no_bytes(void* area, void* other_area) {
  (void)area, (void)other_area;
  if (rank != 0) return;
  REQUIRE(!shmem_malloc(0) && !shmem_align(64, 0) && !shmem_calloc(0, 8) &&
          !shmem_realloc(NULL, 0));
  REQUIRE(!shmem_calloc(SIZE_MAX / 8 + 2, 8));
}

static void strided_get(void* area, void* other_area) {
  (void)other_area;
  enum { COUNT = 200 };
  short* cells = area;
  for (int i = 0; i < 3 * COUNT; i++) cells[i] = (short)(rank + i);
  shmem_barrier_all();
  for (int with_context = 0; with_context < 2; with_context++) {
    short local[2 * COUNT] = {0};
    const long long before = counter("round_trips");
    with_context ? shmem_ctx_iget16(SHMEM_CTX_DEFAULT, local, cells, 2, 3, COUNT, right)
                 : shmem_short_iget(local, cells, 2, 3, COUNT, right);
    REQUIRE(counter("round_trips") - before <= 1);
    for (int i = 0; i < 2 * COUNT; i++) REQUIRE(local[i] == (i % 2 ? 0 : right + i / 2 * 3));
  }
}

#if HAS_OPENSHMEM_1_5
static void signal_fetch(void* area, void* other_area) {
  (void)other_area;
  shmem_uint64_atomic_set(area, 40 + rank, right);
  shmem_barrier_all();
  REQUIRE(shmem_signal_fetch(area) == 40U + left);
}
#endif

const struct scenario mended_scenarios[] = {{"put-after-calloc", put_after_calloc},
                                            {"put-before-realloc", put_before_realloc},
                                            {"no-bytes", no_bytes},
                                            {"strided-get", strided_get},
#if HAS_OPENSHMEM_1_5
                                            {"signal-fetch", signal_fetch},
#endif
                                            {0}};
