/* A stand-in for the GPU runtimes. Its device memory faults on any access by the CPU, and its
 * copies go through a second mapping. One library has all three vendors' functions, and is linked
 * under each one's name. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

enum memory { UNKNOWN, PINNED, DEVICE, MANAGED };

/* At that address, unless it is null. */
void* stand_in_allocate(enum memory kind, void* address, size_t bytes);
void stand_in_free(void* address);
/* Counts as a query. */
enum memory stand_in_kind(const void* address);
/* Like the real ones, it refuses to reach outside one allocation. */
bool stand_in_copy(bool to_device, void* into, size_t into_pitch, const void* from,
                   size_t from_pitch, size_t width, size_t rows);

/* For tests: what has been asked so far, and how many more copies succeed (all, if negative). */
long stand_in_queries(void);
long stand_in_copies(void);
void stand_in_fail_after(long copies);
