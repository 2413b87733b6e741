/* When operations arrive, and in which order. */
#include "harness.h"

enum { ROUNDS = 10, BULK = 8192 };

/* Makes no call, so that only the assist threads can move anything. */
static void spin_until(const long* flag, long value) {
  while (__atomic_load_n(flag, __ATOMIC_ACQUIRE) != value) pause_ms(0);
}

/* The data goes by a batch or by RDMA, and the flag to the same window or to the other. */
static void fence_before_flag(void* area, void* other_area) {
  long* data = area;
  static long local[BULK];
  for (long round = 1; round <= ROUNDS; round++) {
    long* flag = (long*)(round % 2 ? area : other_area) + BULK;
    const size_t count = round / 2 % 2 ? BULK : 1;
    for (size_t i = 0; i < count; i++) local[i] = round;
    /* An open batch for the flag's window, which would leave first if nothing held it. */
    shmem_long_p(flag + 1, round, right);
    shmem_long_put_nbi(data, local, count, right);
    shmem_fence();
    shmem_long_p(flag, round, right);
    shmem_long_g(flag, right);
    shmem_long_wait_until(flag, SHMEM_CMP_EQ, round);
    for (size_t i = 0; i < count; i++) REQUIRE(data[i] == round);
    shmem_barrier_all();
  }
}

static void fence_before_bulk(void* area, void* other_area) {
  long* data = area;
  for (long round = 1; round <= ROUNDS; round++) {
    *(long*)other_area = round;
    shmem_long_p(data, -1, right);
    shmem_fence();
    shmem_long_put(data, other_area, BULK, right);
    shmem_barrier_all();
    REQUIRE(data[0] == round);
    shmem_barrier_all();
  }
}

static void arrives_unaided(void* area, void* other_area) {
  shmem_long_p(area, 1, right);
  spin_until(area, 1);
  shmem_long_atomic_add(other_area, 2, left);
  spin_until(other_area, 2);
}

/* With a long osc_sluice_batch_age_us, only the waiting can send the batches. */
static void token_ring(void* area, void* other_area) {
  (void)other_area;
  for (long lap = 1; lap <= ROUNDS; lap++) {
    if (rank == 0) shmem_long_p(area, lap, right);
    if (lap % 2) shmem_long_wait_until(area, SHMEM_CMP_EQ, lap);
    while (!shmem_long_test(area, SHMEM_CMP_EQ, lap)) continue;
    if (rank != 0) shmem_long_atomic_inc(area, right);
  }
}

static void signals(void* area, void* other_area) {
  uint64_t* signal = other_area;
  static long local[BULK];
  for (long round = 1; round <= ROUNDS; round++) {
    const size_t count = round / 2 % 2 ? BULK : 1;
    local[count - 1] = round;
#if HAS_OPENSHMEM_1_5
    if (round % 2) {
      shmem_long_put_signal(area, local, count, signal, round, SHMEM_SIGNAL_SET, right);
    } else {
      shmem_long_put_signal_nbi(area, local, count, signal, 1, SHMEM_SIGNAL_ADD, right);
    }
#else
    shmem_long_put(area, local, count, right);
    shmem_fence();
    shmem_ulong_atomic_inc(signal, right);
#endif
    shmem_uint64_wait_until(signal, SHMEM_CMP_EQ, round);
    REQUIRE(((long*)area)[count - 1] == round);
    shmem_barrier_all();
  }
}

/* On two hosts of two PEs, with batches that never age. */
static void routed(void* area, void* other_area) {
  (void)other_area;
  const long long operations = counter("routed_operations"), relayed = counter("batches_relayed");
  shmem_barrier_all();
  for (int i = 0; i < ROUNDS * ranks; i++) shmem_long_atomic_inc(area, i % ranks);
  shmem_quiet();
  REQUIRE(counter("routed_operations") - operations >= 2L * ROUNDS);
  shmem_barrier_all();
  REQUIRE(*(long*)area == (long)ROUNDS * ranks);
  REQUIRE(counter("batches_relayed") - relayed == 1);
}

const struct scenario order_scenarios[] = {{"routed", routed},
                                           {"fence-before-flag", fence_before_flag},
                                           {"fence-before-bulk", fence_before_bulk},
                                           {"arrives-unaided", arrives_unaided},
                                           {"token-ring", token_ring},
                                           {"signals", signals},
                                           {0}};
