/* The last rank alone cannot make its part of a window. All must fail, and succeed afterwards. */
#include <fcntl.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#include "../mpi/support/observe.h"
#include "../mpi/support/scenario.h"

enum { BYTES = 256 << 20 };

static bool unlucky(void) { return rank == ranks - 1; }

static void expect_failure(MPI_Aint bytes, int error_class) {
  void* base;
  MPI_Win win;
  MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
  expect_class(MPI_Win_allocate(bytes, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &base, &win), error_class,
               "MPI_Win_allocate");
  MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_ARE_FATAL);
}

static void exchange(void) {
  struct window window = open_window(8);
  begin_ring_epoch(&window, LOCK_ALL);
  expect(fetch_word(&window, right, 0, MPI_SUM, 1), 0, "the word before");
  end_ring_epoch(&window, LOCK_ALL);
  expect(own_word(&window, 0), 1, "the word after");
  close_window(&window);
}

static void expect_failure_under(int resource, rlim_t value, MPI_Aint bytes, int error_class) {
  struct rlimit usual;
  getrlimit(resource, &usual);
  if (unlucky()) setrlimit(resource, &(struct rlimit){value, usual.rlim_max});
  expect_failure(bytes, error_class);
  setrlimit(resource, &usual);
  exchange();
}

static void allocation(void) {
  exchange();
  const rlim_t mapped = status_field("/proc/self/status", "VmSize", 10) << 10;
  expect_failure_under(RLIMIT_AS, mapped + BYTES / 2, unlucky() ? BYTES : 8, MPI_ERR_NO_MEM);
}

static void shared_memory(void) {
  exchange();
  const int lowest_free = open("/dev/null", O_RDONLY);
  close(lowest_free);
  expect_failure_under(RLIMIT_NOFILE, lowest_free, 8, MPI_ERR_RMA_SHARED);
}

/* UCX starts with the first window. */
static void ucx(void) {
  char* usual = strdup(getenv("UCX_TLS"));
  if (unlucky()) setenv("UCX_TLS", "no_such_transport", 1);
  expect_failure(8, MPI_ERR_OTHER);
  setenv("UCX_TLS", usual, 1);
  free(usual);
  exchange();
}

int main(int argc, char** argv) {
  static const struct scenario scenarios[] = {
      {"allocation", allocation},
      {"shared-memory", shared_memory},
      {"ucx", ucx},
      {"exchange", exchange},
      {NULL, NULL},
  };
  return run_scenarios(argc, argv, scenarios);
}
