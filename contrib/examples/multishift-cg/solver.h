/* Solves all shifts together in single precision, then refines in double, one by one, those whose
 * true residual is still too large. */
#ifndef MULTISHIFT_CG_SOLVER_H
#define MULTISHIFT_CG_SOLVER_H

#include <stdbool.h>

#include "lattice.h"

enum { MAX_SHIFTS = 32 };

typedef struct {
  int count;
  double shifts[MAX_SHIFTS];
  double tolerance;   /* on |b - (L + shift) x| / |b| */
  int max_iterations; /* for each shift, in both precisions together */
} Problem;

typedef struct {
  double complex* solution;
  int single_iterations;
  int double_iterations;
  double residual; /* relative, and computed afresh from the solution in double precision */
} Answer;

typedef struct {
  Answer answers[MAX_SHIFTS];
  double source_norm;
  double seconds;
  bool used_sluice;
} Outcome;

/* Collective over the lattice's ranks. */
Outcome solve(const Lattice* lattice, const Problem* problem);
void outcome_free(Outcome* outcome);

#endif
