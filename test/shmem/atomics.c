/* Atomics, and the locks that Open MPI builds from them. */
#include <pthread.h>

#include "harness.h"

/* Each on the middle one of three cells. TOP is the type's highest bit. */
#define EVERY_OP(NAME, TYPE)                                                         \
  static void every_op_on_##NAME(void* area) {                                       \
    const TYPE top = (TYPE)1 << (8 * sizeof(TYPE) - 1);                              \
    __typeof__(TYPE)* cell = (__typeof__(TYPE)*)area + 1;                            \
    shmem_##NAME##_atomic_set(cell, (TYPE)-1, right);                                \
    shmem_fence();                                                                   \
    shmem_##NAME##_atomic_inc(cell, right);                                          \
    shmem_##NAME##_atomic_add(cell, top + 5, right);                                 \
    shmem_fence();                                                                   \
    REQUIRE(shmem_##NAME##_atomic_fetch_inc(cell, right) == top + 5);                \
    REQUIRE(shmem_##NAME##_atomic_fetch_add(cell, 6, right) == top + 6);             \
    REQUIRE(shmem_##NAME##_atomic_fetch_or(cell, 6, right) == top + 12);             \
    REQUIRE(shmem_##NAME##_atomic_fetch_and(cell, top + 7, right) == top + 14);      \
    REQUIRE(shmem_##NAME##_atomic_fetch_xor(cell, 3, right) == top + 6);             \
    REQUIRE(shmem_##NAME##_atomic_compare_swap(cell, 5, 1, right) == top + 5);       \
    REQUIRE(shmem_##NAME##_atomic_compare_swap(cell, top + 5, 9, right) == top + 5); \
    REQUIRE(shmem_##NAME##_atomic_swap(cell, 12, right) == 9);                       \
    shmem_##NAME##_atomic_or(cell, 6, right);                                        \
    shmem_fence();                                                                   \
    shmem_##NAME##_atomic_and(cell, 7, right);                                       \
    shmem_fence();                                                                   \
    shmem_##NAME##_atomic_xor(cell, top + 3, right);                                 \
    shmem_barrier_all();                                                             \
    REQUIRE(shmem_##NAME##_atomic_fetch(cell, right) == top + 5);                    \
    REQUIRE(cell[-1] == 0 && cell[0] == top + 5 && cell[1] == 0);                    \
  }
EVERY_OP(uint, unsigned)
EVERY_OP(ulong, unsigned long)

static void every_op(void* area, void* other_area) {
  every_op_on_uint(area);
  every_op_on_ulong(other_area);
  double* real = (double*)area + 8;
  REQUIRE(shmem_double_atomic_swap(real, -1.5, right) == 0);
  REQUIRE(shmem_double_atomic_fetch(real, right) == -1.5);
}

enum { ROUNDS = 40, ADDS_PER_ROUND = 200, GAIN = ROUNDS * (ADDS_PER_ROUND + 2), THREADS = 3 };

static void* raise_counter(void* counter) {
  for (int round = 0; round < ROUNDS; round++) {
    for (int i = 0; i < ADDS_PER_ROUND; i++) shmem_long_atomic_inc(counter, 0);
    long seen = shmem_long_atomic_fetch_add(counter, 1, 0);
    for (long expected = -1; seen != expected;) {
      expected = seen;
      seen = shmem_long_atomic_compare_swap(counter, expected, expected + 1, 0);
    }
  }
  return NULL;
}

/* The owner, its neighbours and remote PEs all work on one word. */
static void one_domain(void* area, void* other_area) {
  (void)other_area;
  raise_counter(area);
  shmem_barrier_all();
  REQUIRE(shmem_long_g(area, 0) == (long)ranks * GAIN);
}

static void threads(void* area, void* other_area) {
  pthread_t all[THREADS];
  for (int i = 0; i < THREADS; i++) {
    REQUIRE(pthread_create(all + i, NULL, raise_counter, i ? area : other_area) == 0);
  }
  for (int i = 0; i < THREADS; i++) pthread_join(all[i], NULL);
  shmem_barrier_all();
  REQUIRE(shmem_long_g(area, 0) == (long)ranks * GAIN * (THREADS - 1));
  REQUIRE(shmem_long_g(other_area, 0) == (long)ranks * GAIN);
}

/* No quiet: clearing the lock must complete the put, which is in another window than the lock. */
static void locks(void* area, void* other_area) {
  enum { TURNS = 15 };
  long* lock = area;
  for (int turn = 0; turn < TURNS; turn++) {
    shmem_set_lock(lock);
    shmem_long_p(other_area, shmem_long_g(other_area, ranks - 1) + 1, ranks - 1);
    shmem_clear_lock(lock);
  }
  shmem_barrier_all();
  REQUIRE(shmem_long_g(other_area, ranks - 1) == (long)ranks * TURNS);
  if (rank == 0) REQUIRE(shmem_test_lock(lock + 1) == 0);
  shmem_barrier_all();
  if (rank != 0) REQUIRE(shmem_test_lock(lock + 1) == 1);
  shmem_barrier_all();
  if (rank == 0) shmem_clear_lock(lock + 1);
}

/* OpenSHMEM 1.4 has none, so there the blocking forms give the same answers. */
static void nonblocking(void* area, void* other_area) {
  (void)other_area;
  unsigned* cells = area;
  for (int i = 0; i < 7; i++) cells[i] = 12;
  shmem_barrier_all();
  unsigned got[8] = {0};
#if HAS_OPENSHMEM_1_5
#define START(OP, I, ...) shmem_uint_atomic_##OP##_nbi(got + (I), cells + (I), __VA_ARGS__)
#else
#define START(OP, I, ...) got[I] = shmem_uint_atomic_##OP(cells + (I), __VA_ARGS__)
#endif
  START(fetch, 0, right);
  START(fetch_add, 1, 6, right);
  START(fetch_and, 2, 6, right);
  START(fetch_or, 3, 6, right);
  START(fetch_xor, 4, 6, right);
  START(swap, 5, 6, right);
  START(compare_swap, 6, 12, 1, right);
  shmem_quiet();
  for (int i = 0; i < 8; i++) REQUIRE(got[i] == (i < 7 ? 12 : 0));
  shmem_barrier_all();
  static const unsigned after[] = {12, 18, 4, 14, 10, 6, 1, 0};
  REQUIRE(memcmp(cells, after, sizeof after) == 0);
}

const struct scenario atomic_scenarios[] = {
    {"every-op", every_op}, {"one-domain", one_domain},   {"threads", threads},
    {"locks", locks},       {"nonblocking", nonblocking}, {0}};
