#include "solver.h"

#include <math.h>
#include <stdlib.h>

#include "cg.h"

/* Below this, single precision's recurrence goes on falling but the true residual does not. */
static const double kSingleTolerance = 1e-6;

/* Leaves b - (L + shift) x in `residual`, and returns its norm. */
static double true_residual(const Precision* wide, const System* system,
                            const double complex* source, double complex* residual) {
  wide->algebra->apply(&wide->halo, system->shift, system->solution, residual);
  wide->algebra->combine(wide->halo.lattice->volume, 1, source, -1, residual);
  return field_norm(wide, residual);
}

/* Returns the norm of the true residual that remains. */
static double refine(const Precision* wide, const double complex* source, double goal,
                     int max_iterations, System* system) {
  double complex* residual = allocate(wide->halo.lattice->volume, sizeof *residual);
  double norm = true_residual(wide, system, source, residual);
  while (norm > goal && system->iterations < max_iterations) {
    cg_solve(wide, residual, goal, max_iterations - system->iterations, system, 1);
    norm = true_residual(wide, system, source, residual);
  }
  free(residual);
  return norm;
}

Outcome solve(const Lattice* lattice, const Problem* problem) {
  Precision narrow = {&kSingleAlgebra, halo_create(lattice, MPI_C_FLOAT_COMPLEX)};
  Precision wide = {&kDoubleAlgebra, halo_create(lattice, MPI_C_DOUBLE_COMPLEX)};
  double complex* source = allocate(lattice->volume, sizeof *source);
  lattice_fill_source(lattice, source);
  System systems[MAX_SHIFTS];
  for (int i = 0; i < problem->count; i++)
    systems[i] = (System){problem->shifts[i], allocate(lattice->volume, sizeof *source), 0};
  double norm = field_norm(&wide, source);
  Outcome outcome = {.source_norm = norm, .used_sluice = halo_uses_sluice(&wide.halo)};

  double start = MPI_Wtime();
  cg_solve(&narrow, source, fmax(problem->tolerance, kSingleTolerance) * norm,
           problem->max_iterations, systems, problem->count);
  for (int i = 0; i < problem->count; i++) {
    System* system = &systems[i];
    int single = system->iterations;
    double left = refine(&wide, source, problem->tolerance * norm, problem->max_iterations, system);
    outcome.answers[i] =
        (Answer){system->solution, single, system->iterations - single, left / norm};
  }
  outcome.seconds = MPI_Wtime() - start;

  free(source);
  halo_free(&wide.halo);
  halo_free(&narrow.halo);
  return outcome;
}

void outcome_free(Outcome* outcome) {
  for (int i = 0; i < MAX_SHIFTS; i++) free(outcome->answers[i].solution);
}
