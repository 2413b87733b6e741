/* A program that traps floating-point exceptions, as a debug build does, can make and use windows,
 * and finds its modes and flags as it left them. UCX divides by zero as it picks protocols. */
#include <fenv.h>

#include "../mpi/support/scenario.h"

enum { CELLS = 1 << 16, TRAPS = FE_INVALID | FE_DIVBYZERO | FE_OVERFLOW };

static double ones[CELLS] = {1};
static double got[CELLS];

static void use_window_under(int traps_at_first, int traps_later) {
  feclearexcept(FE_ALL_EXCEPT);
  fesetround(FE_UPWARD);
  feenableexcept(traps_at_first);
  const int enabled_at_first = fegetexcept(); /* some CPUs have no traps */
  struct window window = open_window(sizeof ones);
  expect(fegetexcept(), enabled_at_first, "the traps");
  feenableexcept(traps_later);
  const int enabled = fegetexcept();
  const MPI_Aint at = word_at(&window, right, 0);
  MPI_Win_fence(0, window.win);
  MPI_Accumulate(ones, 1, MPI_DOUBLE, right, at, 1, MPI_DOUBLE, MPI_SUM, window.win);
  MPI_Accumulate(ones, CELLS, MPI_DOUBLE, right, at, CELLS, MPI_DOUBLE, MPI_SUM, window.win);
  MPI_Win_fence(0, window.win);
  MPI_Get(got, CELLS, MPI_DOUBLE, right, at, CELLS, MPI_DOUBLE, window.win);
  MPI_Win_fence(0, window.win);
  expect(got[0], 2, "the sum");
  close_window(&window);
  expect(fetestexcept(TRAPS), 0, "the flags");
  expect(fegetround(), FE_UPWARD, "the rounding");
  expect(fegetexcept(), enabled, "the traps");
  fesetenv(FE_DFL_ENV);
}

static void early(void) { use_window_under(TRAPS, TRAPS); }
static void late(void) { use_window_under(0, TRAPS); }
static void never(void) { use_window_under(0, 0); }

int main(int argc, char** argv) {
  static const struct scenario scenarios[] = {
      {"early", early}, {"late", late}, {"never", never}, {NULL, NULL}};
  return run_scenarios(argc, argv, scenarios);
}
