/* Start-up, comparison and verdict shared by the MPI tests. */
#pragma once

#include <mpi.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

#ifdef __cplusplus
extern "C" {
#endif

extern int rank, ranks; /* in MPI_COMM_WORLD */
extern int left, right; /* local peers on a ring of all ranks */

void begin_case(int thread_level);

/* Counts a difference and prints the first few. 64-bit integers compare exactly. */
__attribute__((format(printf, 3, 4))) void expect(long double got, long double want,
                                                  const char* format, ...);
void expect_at_most(long double got, long double most, const char* what);
void expect_at_least(long double got, long double least, const char* what);
void expect_class(int code, int error_class, const char* what);

/* Named in the differences that follow. */
void set_context(const char* scenario, const char* variant);

/* Returns the exit status, which is the same on every rank. */
int end_case(void);

/* Like calloc, but ends the job when there is no memory. */
__attribute__((returns_nonnull)) void* zeroed(size_t count, size_t size);

#ifdef __cplusplus
}
#endif
