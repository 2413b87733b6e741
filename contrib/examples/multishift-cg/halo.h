/* The solver's only RMA: each rank puts the faces of a field into its neighbours' ghost layers. */
#ifndef MULTISHIFT_CG_HALO_H
#define MULTISHIFT_CG_HALO_H

#include <stdbool.h>

#include "lattice.h"

typedef struct {
  const Lattice* lattice;
  int site_bytes;
  char* padded; /* the window: this rank's block inside its ghost layer */
  MPI_Win window;
  MPI_Datatype face[AXES][SIDES];  /* the outermost sites of a field */
  MPI_Datatype ghost[AXES][SIDES]; /* where they belong in the neighbour's window */
} Halo;

/* All but halo_uses_sluice are collective over the lattice's ranks. */
Halo halo_create(const Lattice* lattice, MPI_Datatype site);
void halo_free(Halo* halo);

/* Returns a copy of the field, indexed by Site.padded, with the neighbours' faces around it. */
const void* halo_exchange(const Halo* halo, const void* field);

bool halo_uses_sluice(const Halo* halo);

#endif
