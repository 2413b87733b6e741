/* One rank's block of a periodic 4-D lattice, and the U(1) gauge field on it. */
#ifndef MULTISHIFT_CG_LATTICE_H
#define MULTISHIFT_CG_LATTICE_H

#include <complex.h>
#include <mpi.h>

enum { AXES = 4, SIDES = 2 }; /* axis 0 runs fastest in memory; side 0 is the lower one */

typedef struct {
  long padded;                      /* index in the block with a ghost layer around it */
  long global;                      /* index in the whole lattice */
  double complex link[AXES][SIDES]; /* carries each neighbour's value to this site */
} Site;

typedef struct {
  MPI_Comm comm;
  int extent[AXES];
  int neighbour[AXES][SIDES];
  long padded_stride[AXES];
  long volume;
  long padded_volume;
  Site* sites;
} Lattice;

/* Collective. Returns NULL on every rank if the ranks cannot have equal blocks of length^4. */
Lattice* lattice_create(MPI_Comm comm, int length);
void lattice_free(Lattice* lattice);

/* The right-hand side. Like the links, it does not depend on how the lattice is divided. */
void lattice_fill_source(const Lattice* lattice, double complex* source);

/* A zeroed array, to be released with free. Ends the job when memory runs out. */
void* allocate(long count, int bytes_each);

#endif
