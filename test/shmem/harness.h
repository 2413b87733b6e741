/* One program of named scenarios: openshmem [--threads] [--mpi-first] NAME... */
#pragma once

#include <shmem.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include "../mpi/support/observe.h"

#define HAS_OPENSHMEM_1_5 (OMPI_MAJOR_VERSION >= 5)

/* Ends the job unless it holds. */
#define REQUIRE(CONDITION) ((CONDITION) ? (void)0 : give_up(__FILE__, __LINE__, #CONDITION))
_Noreturn void give_up(const char* file, int line, const char* condition);

/* Scenarios work on zeroed symmetric memory of this size, once on the heap and once static. */
enum { AREA_BYTES = 1 << 20, AREA_LONGS = AREA_BYTES / sizeof(long) };

struct scenario {
  const char* name; /* NULL ends a table */
  void (*run)(void* area, void* other_area);
};

extern const struct scenario transfer_scenarios[], atomic_scenarios[], order_scenarios[],
    wait_scenarios[], runtime_scenarios[], misuse_scenarios[], mended_scenarios[], team_scenarios[];
