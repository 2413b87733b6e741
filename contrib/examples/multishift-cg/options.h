/* The command line. */
#ifndef MULTISHIFT_CG_OPTIONS_H
#define MULTISHIFT_CG_OPTIONS_H

#include <stdbool.h>

#include "solver.h"

typedef struct {
  int length;
  Problem problem;
  bool compare_one_rank;
  bool require_sluice;
} Options;

extern const char kUsage[];

/* Returns false if an argument is unknown or out of range. */
bool options_parse(int argc, char** argv, Options* options);

#endif
