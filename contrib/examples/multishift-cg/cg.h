/* Multi-shift conjugate gradients: (L + shift) x = b for many shifts, at the price in halo
 * exchanges of the smallest one. */
#ifndef MULTISHIFT_CG_CG_H
#define MULTISHIFT_CG_CG_H

#include "algebra.h"

typedef struct {
  const Algebra* algebra;
  Halo halo; /* of the same precision */
} Precision;

typedef struct {
  double shift;
  double complex* solution;
  int iterations;
} System;

/* Collective. The norm over the whole lattice of a field of this precision. */
double field_norm(const Precision* precision, const void* field);

/* Collective. Adds to each system's solution its x, iterating until the recurrence puts the norm of
 * its residual at `goal` or below, or `max_iterations` times. Shifts are positive, in any order. */
void cg_solve(const Precision* precision, const double complex* source, double goal,
              int max_iterations, System* systems, int count);

#endif
