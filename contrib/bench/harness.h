/* The clock, the result check and the timing method that the benchmarks share. Needs no MPI. */
#ifndef SLUICE_BENCH_HARNESS_H
#define SLUICE_BENCH_HARNESS_H

#include <stdio.h>
#include <stdlib.h>
#include <time.h>

static inline double seconds_on(clockid_t clock) {
  struct timespec time;
  clock_gettime(clock, &time);
  return (double)time.tv_sec + 1e-9 * (double)time.tv_nsec;
}

static inline double now(void) { return seconds_on(CLOCK_MONOTONIC); }

/* Keeps the core busy, outside any library. */
static inline void compute_for(double seconds) {
  double start = now();
  while (now() - start < seconds) {
  }
}

/* The launcher ends the whole job when one process exits so. */
static inline void require(int holds, const char* what) {
  if (holds) return;
  fprintf(stderr, "wrong result: %s\n", what);
  _Exit(1);
}

/* Runs `count` steps on every rank, and returns the same seconds on all. */
typedef double Round(long count);

/* The steps that make a round last `seconds`, after one step that connects the ranks. */
static inline long calibrate(Round* round, double seconds) {
  long count = 1;
  round(1);
  while (round(count) < seconds) count *= 2;
  return count;
}

static inline int ascending(const void* a, const void* b) {
  return (*(const double*)a > *(const double*)b) - (*(const double*)a < *(const double*)b);
}

/* Sorts the values. */
static inline double median(double* values, size_t count) {
  qsort(values, count, sizeof *values, ascending);
  return values[count / 2];
}

static inline double median_seconds_per_step(Round* round, long count) {
  enum { ROUNDS = 5 };
  double rounds[ROUNDS];
  for (int i = 0; i < ROUNDS; i++) rounds[i] = round(count);
  return median(rounds, ROUNDS) / (double)count;
}

/* The driver refuses a figure for Sluice's column without this proof, and a peer's with it. */
static inline void print_server(int is_sluice) {
  printf("served_by %s\n", is_sluice ? "sluice" : "other");
}

#endif
