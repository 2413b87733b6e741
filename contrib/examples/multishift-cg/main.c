/* Solves (L + shift) x = b for several shifts on a 4-D lattice, as lattice QCD codes do for a
 * rational approximation. Prints "ok" if every shift's true residual meets the tolerance.
 * Exit status: 1 if one does not, 2 for a bad command line. */
#include <math.h>
#include <stdio.h>

#include "options.h"

static int rank;

static void print_outcome(const Problem* problem, const Outcome* outcome) {
  printf("%12s %8s %8s %14s\n", "shift", "single", "double", "true residual");
  for (int i = 0; i < problem->count; i++) {
    const Answer* answer = &outcome->answers[i];
    printf("%12g %8d %8d %14.3e\n", problem->shifts[i], answer->single_iterations,
           answer->double_iterations, answer->residual);
  }
  printf("served_by %s\n", outcome->used_sluice ? "sluice" : "other");
  printf("milliseconds %.3f\n", 1e3 * outcome->seconds);
}

static bool all_converged(const Problem* problem, const Outcome* outcome) {
  bool converged = true;
  for (int i = 0; i < problem->count; i++) {
    if (outcome->answers[i].residual <= problem->tolerance) continue;
    converged = false;
    if (rank == 0)
      fprintf(stderr, "multishift-cg: shift %g: residual %.3e after the limit of %d iterations\n",
              problem->shifts[i], outcome->answers[i].residual, problem->max_iterations);
  }
  return converged;
}

static double distance(const Lattice* lattice, const double complex* block,
                       const double complex* whole) {
  double sum = 0;
  for (long i = 0; i < lattice->volume; i++)
    sum += pow(cabs(block[i] - whole[lattice->sites[i].global]), 2);
  MPI_Allreduce(MPI_IN_PLACE, &sum, 1, MPI_DOUBLE, MPI_SUM, lattice->comm);
  return sqrt(sum);
}

/* No eigenvalue of L + shift is below the shift, so each solution lies within
 * tolerance |b| / shift of the exact one, and two solutions within twice that of each other. */
static bool agrees_with_one_rank(const Lattice* lattice, const Options* options,
                                 const Outcome* outcome) {
  const Problem* problem = &options->problem;
  Lattice* whole = lattice_create(MPI_COMM_SELF, options->length);
  Outcome alone = solve(whole, problem);
  bool agrees = true;
  for (int i = 0; i < problem->count; i++) {
    double found = distance(lattice, outcome->answers[i].solution, alone.answers[i].solution);
    if (found <= 2 * problem->tolerance * outcome->source_norm / problem->shifts[i]) continue;
    agrees = false;
    if (rank == 0)
      fprintf(stderr, "multishift-cg: shift %g: wrong result, %.3e away from one rank's\n",
              problem->shifts[i], found);
  }
  outcome_free(&alone);
  lattice_free(whole);
  return agrees;
}

static int refuse(const char* message) {
  if (rank == 0) fputs(message, stderr);
  return 2;
}

static int run(int argc, char** argv) {
  Options options;
  if (!options_parse(argc, argv, &options)) return refuse(kUsage);
  Lattice* lattice = lattice_create(MPI_COMM_WORLD, options.length);
  if (!lattice) return refuse("multishift-cg: --length does not divide evenly among the ranks\n");

  Outcome outcome = solve(lattice, &options.problem);
  if (rank == 0) print_outcome(&options.problem, &outcome);
  bool good = all_converged(&options.problem, &outcome) &&
              (!options.compare_one_rank || agrees_with_one_rank(lattice, &options, &outcome));
  if (options.require_sluice && !outcome.used_sluice) {
    good = false;
    if (rank == 0) fputs("multishift-cg: Sluice did not serve the window\n", stderr);
  }
  if (good && rank == 0) puts("ok");
  outcome_free(&outcome);
  lattice_free(lattice);
  return good ? 0 : 1;
}

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  int status = run(argc, argv);
  fflush(stdout); /* mpirun may kill this rank as soon as another exits with a failure */
  MPI_Finalize();
  return status;
}
