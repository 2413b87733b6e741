/* A distributed histogram in plain OpenSHMEM: one atomic increment for each sample, with no
 * aggregation in the program. The bins are dealt out to the PEs in turn.
 *
 *   histogram [SAMPLES_PER_PE [BINS]] */
#include <shmem.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

static long wrong_bins;

/* A PE's samples follow from its number, so that the check can replay them. */
static long next_bin(uint64_t* state, long bins) {
  *state = *state * 6364136223846793005U + 1442695040888963407U;
  return (long)(*state >> 33) % bins;
}

static double seconds(void) {
  struct timespec now;
  timespec_get(&now, TIME_UTC);
  return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

static _Noreturn void quit(const char* message) {
  fprintf(stderr, "%s\n", message);
  shmem_global_exit(2);
  abort();
}

static long argument(int argc, char** argv, int index, long fallback) {
  if (index >= argc) return fallback;
  char* end;
  const long value = strtol(argv[index], &end, 10);
  if (*end || value < 1 || value > INT32_MAX || argc > 3) {
    quit("usage: histogram [SAMPLES_PER_PE [BINS]]");
  }
  return value;
}

int main(int argc, char** argv) {
  shmem_init();
  const int me = shmem_my_pe();
  const int pes = shmem_n_pes();
  const long samples = argument(argc, argv, 1, 1000000);
  const long bins = argument(argc, argv, 2, 100000);
  const long own_bins = (bins + pes - 1) / pes;
  long* counts = shmem_calloc(own_bins, sizeof *counts);
  if (!counts) quit("histogram: too many bins for SHMEM_SYMMETRIC_SIZE");
  shmem_barrier_all();

  const double start = seconds();
  uint64_t state = me;
  for (long i = 0; i < samples; i++) {
    const long bin = next_bin(&state, bins);
    shmem_long_atomic_inc(&counts[bin / pes], (int)(bin % pes));
  }
  shmem_barrier_all();
  const double elapsed = seconds() - start;

  for (int pe = 0; pe < pes; pe++) {
    state = pe;
    for (long i = 0; i < samples; i++) {
      const long bin = next_bin(&state, bins);
      if (bin % pes == me) counts[bin / pes]--;
    }
  }
  for (long i = 0; i < own_bins; i++) {
    if (counts[i] != 0) shmem_long_atomic_inc(&wrong_bins, 0);
  }
  shmem_barrier_all();

  if (me == 0) {
    printf("%ld samples on each of %d PEs: %.3f us a sample\n", samples, pes,
           1e6 * elapsed / (double)samples);
    wrong_bins ? printf("%ld bins are wrong\n", wrong_bins) : puts("ok");
  }
  shmem_free(counts);
  shmem_finalize();
  return wrong_bins != 0;
}
