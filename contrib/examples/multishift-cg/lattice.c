#include "lattice.h"

#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

enum { SOURCE_STREAM = AXES, STREAMS };

/* In radians. A smoother gauge field has smaller eigenvalues, and takes more iterations. */
static const double kLargestLinkPhase = 0.3;
static const double kPi = 3.14159265358979323846;

void* allocate(long count, int bytes_each) {
  void* memory = calloc((size_t)count, (size_t)bytes_each);
  if (memory) return memory;
  fputs("multishift-cg: out of memory\n", stderr);
  MPI_Abort(MPI_COMM_WORLD, 1);
  abort();
}

/* A number in [-1, 1) that depends on the site and the stream alone. */
static double noise(long site, int stream) {
  uint64_t bits = (uint64_t)site * STREAMS + (uint64_t)stream + 1;
  for (int round = 0; round < 3; round++) {
    bits *= 0x9e3779b97f4a7c15U;
    bits ^= bits >> 29;
  }
  return (double)(bits >> 11) * 0x1p-52 - 1;
}

static double complex link_above(long site, int axis) {
  return cexp(I * kLargestLinkPhase * noise(site, axis));
}

static Site locate(const Lattice* lattice, int length, const int block[AXES], long index) {
  Site site = {0};
  int position[AXES];
  long stride = 1;
  for (int axis = 0; axis < AXES; stride *= length, axis++) {
    int local = (int)(index % lattice->extent[axis]);
    index /= lattice->extent[axis];
    position[axis] = block[axis] * lattice->extent[axis] + local;
    site.padded += (local + 1) * lattice->padded_stride[axis];
    site.global += position[axis] * stride;
  }
  stride = 1;
  for (int axis = 0; axis < AXES; stride *= length, axis++) {
    long below = site.global + (position[axis] == 0 ? length - 1 : -1) * stride;
    site.link[axis][0] = conj(link_above(below, axis));
    site.link[axis][1] = link_above(site.global, axis);
  }
  return site;
}

Lattice* lattice_create(MPI_Comm comm, int length) {
  int ranks;
  int grid[AXES] = {0};
  MPI_Comm_size(comm, &ranks);
  MPI_Dims_create(ranks, AXES, grid);
  for (int axis = 0; axis < AXES; axis++)
    if (length % grid[axis] != 0) return NULL;

  Lattice* lattice = allocate(1, sizeof(Lattice));
  int periodic[AXES] = {1, 1, 1, 1};
  int block[AXES];
  MPI_Cart_create(comm, AXES, grid, periodic, 0, &lattice->comm);
  MPI_Cart_get(lattice->comm, AXES, grid, periodic, block);
  lattice->volume = lattice->padded_volume = 1;
  for (int axis = 0; axis < AXES; axis++) {
    int* neighbour = lattice->neighbour[axis];
    MPI_Cart_shift(lattice->comm, axis, 1, &neighbour[0], &neighbour[1]);
    lattice->extent[axis] = length / grid[axis];
    lattice->padded_stride[axis] = lattice->padded_volume;
    lattice->volume *= lattice->extent[axis];
    lattice->padded_volume *= lattice->extent[axis] + 2;
  }
  lattice->sites = allocate(lattice->volume, sizeof(Site));
  for (long i = 0; i < lattice->volume; i++) lattice->sites[i] = locate(lattice, length, block, i);
  return lattice;
}

void lattice_free(Lattice* lattice) {
  MPI_Comm_free(&lattice->comm);
  free(lattice->sites);
  free(lattice);
}

void lattice_fill_source(const Lattice* lattice, double complex* source) {
  for (long i = 0; i < lattice->volume; i++)
    source[i] = cexp(I * kPi * noise(lattice->sites[i].global, SOURCE_STREAM));
}
