/* Arithmetic on complex fields, in single or double precision behind one interface. */
#ifndef MULTISHIFT_CG_ALGEBRA_H
#define MULTISHIFT_CG_ALGEBRA_H

#include "halo.h"

typedef struct {
  /* out = (L + shift) in, where L, the gauge-covariant Laplacian, is positive semidefinite.
   * Collective. */
  void (*apply)(const Halo* halo, double shift, const void* in, void* out);
  /* y = a x + b y */
  void (*combine)(long sites, double a, const void* x, double b, void* y);
  /* The real part of the scalar product, over this rank's sites. */
  double (*local_dot)(long sites, const void* x, const void* y);
  /* y = x, rounded to this precision */
  void (*narrow)(long sites, const double complex* x, void* y);
  /* y += x */
  void (*add_widened)(long sites, const void* x, double complex* y);
} Algebra;

extern const Algebra kSingleAlgebra;
extern const Algebra kDoubleAlgebra;

#endif
