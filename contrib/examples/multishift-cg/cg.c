#include "cg.h"

#include <math.h>
#include <stdlib.h>

/* The iteration on the smallest shift, which converges last and drives all the others. */
typedef struct {
  double shift;
  void* residual;
  void* product;
  double norm_squared; /* of the residual */
  double alpha, last_alpha;
  double beta, last_beta;
} Seed;

/* One shift's state. Its residual is zeta times the seed's, so it needs no operator of its own. */
typedef struct {
  void* solution;
  void* direction;
  double zeta, last_zeta;
} Follower;

static double dot(const Precision* precision, const void* x, const void* y) {
  const Lattice* lattice = precision->halo.lattice;
  double sum = precision->algebra->local_dot(lattice->volume, x, y);
  MPI_Allreduce(MPI_IN_PLACE, &sum, 1, MPI_DOUBLE, MPI_SUM, lattice->comm);
  return sum;
}

double field_norm(const Precision* precision, const void* field) {
  return sqrt(dot(precision, field, field));
}

/* A field of this precision: a copy of `values`, or zero without them. */
static void* new_field(const Precision* precision, const double complex* values) {
  long sites = precision->halo.lattice->volume;
  void* field = allocate(sites, precision->halo.site_bytes);
  if (values) precision->algebra->narrow(sites, values, field);
  return field;
}

static void advance_seed(const Precision* precision, Seed* seed, const void* direction) {
  precision->algebra->apply(&precision->halo, seed->shift, direction, seed->product);
  seed->last_alpha = seed->alpha;
  seed->alpha = seed->norm_squared / dot(precision, direction, seed->product);
  precision->algebra->combine(precision->halo.lattice->volume, -seed->alpha, seed->product, 1,
                              seed->residual);
  double norm_squared = dot(precision, seed->residual, seed->residual);
  seed->last_beta = seed->beta;
  seed->beta = norm_squared / seed->norm_squared;
  seed->norm_squared = norm_squared;
}

static void follow(const Precision* precision, const Seed* seed, double shift, Follower* follower) {
  long sites = precision->halo.lattice->volume;
  double lag = seed->last_beta * (1 - follower->zeta / follower->last_zeta) / seed->last_alpha;
  double ratio = 1 / (1 + seed->alpha * (shift - seed->shift + lag));
  follower->last_zeta = follower->zeta;
  follower->zeta *= ratio;
  precision->algebra->combine(sites, seed->alpha * ratio, follower->direction, 1,
                              follower->solution);
  precision->algebra->combine(sites, follower->zeta, seed->residual, seed->beta * ratio * ratio,
                              follower->direction);
}

void cg_solve(const Precision* precision, const double complex* source, double goal,
              int max_iterations, System* systems, int count) {
  Follower* followers = allocate(count, sizeof(Follower));
  int smallest = 0;
  for (int i = 0; i < count; i++) {
    followers[i] = (Follower){new_field(precision, NULL), new_field(precision, source), 1, 1};
    if (systems[i].shift < systems[smallest].shift) smallest = i;
  }
  Seed seed = {.shift = systems[smallest].shift,
               .residual = new_field(precision, source),
               .product = new_field(precision, NULL),
               .alpha = 1};
  seed.norm_squared = dot(precision, seed.residual, seed.residual);

  for (int step = 0; step < max_iterations && sqrt(seed.norm_squared) > goal; step++) {
    double norm = sqrt(seed.norm_squared);
    advance_seed(precision, &seed, followers[smallest].direction);
    for (int i = 0; i < count; i++) {
      /* A shift retires for good once it has converged: its zeta would soon underflow. */
      if (followers[i].zeta * norm <= goal) {
        followers[i].zeta = 0;
        continue;
      }
      follow(precision, &seed, systems[i].shift, &followers[i]);
      systems[i].iterations++;
    }
  }

  for (int i = 0; i < count; i++) {
    precision->algebra->add_widened(precision->halo.lattice->volume, followers[i].solution,
                                    systems[i].solution);
    free(followers[i].solution);
    free(followers[i].direction);
  }
  free(seed.residual);
  free(seed.product);
  free(followers);
}
