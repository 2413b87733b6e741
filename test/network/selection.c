/* Who serves a window where the network does not suit Sluice. The scenario's amount is 1 if Sluice
 * must serve the window, and 0 if the MPI must. */
#include "../mpi/support/observe.h"
#include "../mpi/support/scenario.h"

static void expect_served(MPI_Comm comm, bool by_sluice) {
  int size = 0;
  int place = 0;
  MPI_Comm_size(comm, &size);
  MPI_Comm_rank(comm, &place);
  for (int round = 0; round < 2; round++) {
    const long one = 1;
    long* sum = NULL;
    MPI_Win win;
    MPI_Win_allocate(sizeof one, sizeof one, MPI_INFO_NULL, comm, &sum, &win);
    expect(*hint(win, "sluice_version") != '\0', by_sluice, "Sluice serves");
    *sum = 0;
    MPI_Win_fence(0, win);
    MPI_Accumulate(&one, 1, MPI_LONG, (place + 1) % size, 0, 1, MPI_LONG, MPI_SUM, win);
    MPI_Win_fence(0, win);
    expect(*sum, 1, "the sum");
    MPI_Win_free(&win);
  }
}

static void across_hosts(void) { expect_served(MPI_COMM_WORLD, amount_or(1)); }

static void within_host(void) {
  MPI_Comm host;
  MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &host);
  expect_served(host, true);
  MPI_Comm_free(&host);
}

static void refused(void) {
  long* base = NULL;
  MPI_Win win;
  MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
  expect_class(MPI_Win_allocate(0, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &base, &win), MPI_ERR_OTHER,
               "a window that nobody can serve");
}

int main(int argc, char** argv) {
  static const struct scenario scenarios[] = {
      {"across-hosts", across_hosts},
      {"within-host", within_host},
      {"refused", refused},
      {NULL, NULL},
  };
  setenv("SLUICE_TEST_ANY_COMPONENT", "1", 1);
  return run_scenarios(argc, argv, scenarios);
}
