#include "algebra.h"

#define REAL float
#define TYPED(name) name##_single
#define ALGEBRA kSingleAlgebra
#include "algebra.inc"

#define REAL double
#define TYPED(name) name##_double
#define ALGEBRA kDoubleAlgebra
#include "algebra.inc"
