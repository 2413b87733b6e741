/* OpenSHMEM as C sees it, in plain values. Its calls return no errors, so a failure here prints its
 * cause and ends the job. */
#pragma once

#include "opal/api/c_api.h"

#ifdef __cplusplus
extern "C" {
#endif

/* Both are collective. The engine runs meanwhile, and nothing has used the heap before. */
void sluice_shmem_open(const struct sluice_group* pes, void* heap, size_t heap_bytes);
void sluice_shmem_close(void);

/* Null unless this PE can load and store that one's memory. */
void* sluice_shmem_pointer(const void* symmetric, int pe);

/* The PEs that load and store each other's heaps, this one too. The list lasts until the close. */
const int* sluice_shmem_sharers(int* count);

/* Without `blocking`, the local buffer is in use until the next quiet. */
void sluice_shmem_put(void* symmetric, const void* local, size_t bytes, int pe, bool blocking);
void sluice_shmem_get(const void* symmetric, void* local, size_t bytes, int pe, bool blocking);

void sluice_shmem_fence(void);
void sluice_shmem_quiet(void);

enum sluice_shmem_op { SLUICE_ADD, SLUICE_AND, SLUICE_OR, SLUICE_XOR, SLUICE_SET };

/* On words of 4 or 8 bytes. A table, because the atomic component takes it from the spml one. */
struct sluice_shmem_atomics {
  void (*update)(void* symmetric, uint64_t operand, size_t bytes, int pe, enum sluice_shmem_op op);
  void (*fetch)(void* symmetric, void* result, uint64_t operand, size_t bytes, int pe,
                enum sluice_shmem_op op, bool blocking);
  void (*compare_swap)(void* symmetric, void* result, uint64_t expected, uint64_t operand,
                       size_t bytes, int pe, bool blocking);
  void (*quiet)(void);
};
extern const struct sluice_shmem_atomics sluice_shmem_atomics;

/* A condition is the set of orders, of a variable against its value, that satisfy it. */
enum { SLUICE_LESS = 1, SLUICE_EQUAL = 2, SLUICE_GREATER = 4 };

enum sluice_shmem_quorum { SLUICE_ALL, SLUICE_ANY, SLUICE_SOME };

/* Integers of this PE that others will change. */
struct sluice_shmem_watch {
  const void* variables;
  size_t count;
  const int* excluded; /* may be null */
  size_t width;        /* 2, 4 or 8 bytes; zero is refused */
  bool is_signed;
  unsigned orders; /* zero is refused */
  const void* values;
  bool one_value; /* for all variables */
  enum sluice_shmem_quorum quorum;
  size_t* indices; /* receives those found for SLUICE_SOME */
};

/* For SLUICE_ALL whether all are satisfied, for SLUICE_ANY the index of one or SIZE_MAX, and for
 * SLUICE_SOME their number. */
size_t sluice_shmem_watch(const struct sluice_shmem_watch* watch, bool blocking);

#ifdef __cplusplus
}
#endif
