/* Programs made of named scenarios:
 *   PROGRAM [--threads=LEVEL] [--flavors=create,allocate,dynamic,shared] [NAME[=AMOUNT]...]
 * Each scenario runs once for each flavor (create alone by default). With no name, all run. */
#pragma once

#include "check.h"
#include "window.h"

#ifdef __cplusplus
extern "C" {
#endif

struct scenario {
  const char* name; /* NULL ends a table */
  void (*run)(void);
};

/* The number given with the running scenario's name. */
long amount_or(long fallback);

int run_scenarios(int argc, char** argv, const struct scenario* table);

#ifdef __cplusplus
}
#endif
