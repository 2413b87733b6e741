/* What differs between the OpenSHMEM layers of Open MPI 4.1, 5.0 and 6.0. Their modules have
 * different members under one version number. */
#pragma once

#include "oshmem_config.h"

#include "ompi/mca/common/sluice/common_sluice.h"
#include "oshmem/mca/atomic/atomic.h"
#include "oshmem/mca/spml/base/base.h"
#include "oshmem/runtime/runtime.h"

#if OMPI_MAJOR_VERSION >= 6
#define SINCE_6(...) __VA_ARGS__
#else
#define SINCE_6(...)
#endif

#if OMPI_MAJOR_VERSION >= 5

#define SINCE_5(...) __VA_ARGS__

/* Open MPI 4 passes each as its signed twin. */
#define UNSIGNED_TYPES(X)             \
  X(SHMEM_USHORT, unsigned short)     \
  X(SHMEM_UINT, unsigned)             \
  X(SHMEM_ULONG, unsigned long)       \
  X(SHMEM_ULLONG, unsigned long long) \
  X(SHMEM_UINT32_T, uint32_t)         \
  X(SHMEM_UINT64_T, uint64_t)         \
  X(SHMEM_SIZE_T, size_t)

#else

#define SINCE_5(...)
#define UNSIGNED_TYPES(X)

#endif
