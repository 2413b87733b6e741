/* Whether Sluice takes a window, leaves it to others, or refuses it on every rank. */
#include <string.h>

#include "support/observe.h"
#include "support/scenario.h"

static void served(void) {
  struct window window = open_window(amount_or(8));
  begin_ring_epoch(&window, FENCE);
  increment_word(&window, right, 0);
  end_ring_epoch(&window, FENCE);
  expect(own_word(&window, 0), 1, "word");
  close_window(&window);
}

static void left_to_others(void) {
  void* base;
  MPI_Win win;
  PMPI_Win_allocate(8, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &base, &win);
  expect(strlen(hint(win, "sluice_version")), 0, "length of Sluice's version");
  expect(assist_thread_status() == NULL, true, "there is no assist thread");
  MPI_Win_free(&win);
}

static void expect_refused(MPI_Aint bytes, int error_class) {
  void* base;
  MPI_Win win;
  MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
  expect_class((flavor == SHARED ? MPI_Win_allocate_shared : MPI_Win_allocate)(
                   bytes, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &base, &win),
               error_class, "making the window");
  MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_ARE_FATAL);
}

static void bad_parameter(void) { expect_refused(8, MPI_ERR_ARG); }

/* Only the last rank asks for the amount. */
static void no_memory(void) {
  expect_refused(rank == ranks - 1 ? amount_or(8) : 8, MPI_ERR_NO_MEM);
}

static void shared_across_hosts(void) { expect_refused(8, MPI_ERR_RMA_SHARED); }

static void expect_default(const char* key) {
  struct window window = open_window(8);
  expect(strcmp(hint(window.win, key), "true") == 0, amount_or(1), "%s is true", key);
  close_window(&window);
}

static void no_locks(void) { expect_default("no_locks"); }
static void single_intrinsic(void) { expect_default("acc_single_intrinsic"); }

int main(int argc, char** argv) {
  static const struct scenario scenarios[] = {
      {"served", served},
      {"left-to-others", left_to_others},
      {"bad-parameter", bad_parameter},
      {"no-memory", no_memory},
      {"shared-across-hosts", shared_across_hosts},
      {"no-locks", no_locks},
      {"single-intrinsic", single_intrinsic},
      {NULL, NULL},
  };
  return run_scenarios(argc, argv, scenarios);
}
