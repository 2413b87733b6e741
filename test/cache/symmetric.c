/* With the read cache on, PE 0 reads the new value once OpenSHMEM or MPI has told it of a write by
 * PE 1. */
#include <mpi.h>
#include <shmem.h>

#include "../mpi/support/observe.h"

static long go, flag, lock, sum, work[SHMEM_REDUCE_MIN_WRKDATA_SIZE], sync[SHMEM_REDUCE_SYNC_SIZE];

static void by_barrier(long round) {
  (void)round;
  shmem_barrier_all();
}

static void by_reduction(long round) {
  static long source;
  source = round;
  shmem_long_sum_to_all(&sum, &source, 1, 0, 0, 2, work, sync);
}

static void by_allocation(long round) { shmem_free(shmem_malloc(round)); }

static void by_wait(long round) {
  rank == 1 ? shmem_long_p(&flag, round, 0) : shmem_long_wait_until(&flag, SHMEM_CMP_EQ, round);
}

static void by_atomic(long round) {
  if (rank == 1) shmem_long_atomic_set(&flag, round, 1);
  while (shmem_long_atomic_fetch(&flag, 1) != round) continue;
}

/* PE 1 has held the lock since before the round. */
static void by_lock(long round) {
  (void)round;
  if (rank == 0) shmem_set_lock(&lock);
  shmem_clear_lock(&lock);
}

static void by_message(long round) { MPI_Bcast(&round, 1, MPI_LONG, 1, MPI_COMM_WORLD); }

int main(void) {
  shmem_init();
  rank = shmem_my_pe();
  for (int i = 0; i < SHMEM_REDUCE_SYNC_SIZE; i++) sync[i] = SHMEM_SYNC_VALUE;
  long* word = shmem_calloc(1, sizeof *word);
  void (*const ways[])(long) = {by_barrier, by_reduction, by_allocation, by_wait,
                                by_atomic,  by_lock,      by_message};
  int wrong = 0;
  for (long round = 1; round <= (long)(sizeof ways / sizeof *ways); round++) {
    void (*const way)(long) = ways[round - 1];
    if (rank == 1 && way == by_lock) shmem_set_lock(&lock);
    shmem_barrier_all();
    if (rank == 0) {
      const long long hits = counter("cache_hits");
      for (int reads = 0; reads < 100; reads++) wrong += shmem_long_g(word, 1) != round - 1;
      wrong += counter("cache_hits") == hits;
      shmem_long_p(&go, round, 1);
      shmem_quiet();
    } else {
      shmem_long_wait_until(&go, SHMEM_CMP_EQ, round);
      *word = round;
      shmem_quiet();
    }
    way(round);
    wrong += shmem_long_g(word, 1) != round;
    if (wrong) {
      fprintf(stderr, "PE %d: an old value, or no hit, in round %ld\n", rank, round);
      shmem_global_exit(1);
    }
  }
  shmem_barrier_all();
  if (rank == 0) puts("ok");
  shmem_finalize();
  return 0;
}
