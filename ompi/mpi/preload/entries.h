/* What the entries for C share with those for Fortran. */
#pragma once

#include "ompi/mpi/calls.h"

/* Null until the first window has loaded the front end. */
extern const struct sluice_calls* _Atomic front_end;
