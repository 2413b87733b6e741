/* The last rank alone cannot make its part of a window. All must fail, and succeed afterwards. */
#include <dlfcn.h>
#include <fcntl.h>
#include <pthread.h>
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
  expect_class((flavor == SHARED ? MPI_Win_allocate_shared : MPI_Win_allocate)(
                   bytes, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &base, &win),
               error_class, "making the window");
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

/* An allocated window is served by batches then. */
static void shared_memory(void) {
  flavor = CREATE;
  exchange();
  struct rlimit usual;
  getrlimit(RLIMIT_NOFILE, &usual);
  const int lowest_free = open("/dev/null", O_RDONLY);
  close(lowest_free);
  if (unlucky()) setrlimit(RLIMIT_NOFILE, &(struct rlimit){lowest_free, usual.rlim_max});
  flavor = ALLOCATE;
  exchange();
  flavor = SHARED;
  expect_failure(8, MPI_ERR_RMA_SHARED);
  setrlimit(RLIMIT_NOFILE, &usual);
  exchange();
}

static _Atomic int handled[256]; /* by error class */
static bool interrupting;

static void count_error(MPI_Comm* comm, int* code, ...) {
  (void)comm;
  int error_class = 0;
  MPI_Error_class(*code, &error_class);
  handled[error_class]++;
}

static void* make_error(void* unused) {
  expect_class(MPI_Send(NULL, 0, MPI_INT, ranks, 0, MPI_COMM_WORLD), MPI_ERR_RANK, "MPI_Send");
  return unused;
}

/* Sluice calls this twice for a creation that fails: to put its handler in, and to take it out.
 * Once it is in, another thread makes an error on the communicator. */
static pthread_t interrupter;
int PMPI_Comm_set_errhandler(MPI_Comm comm, MPI_Errhandler handler) {
  int (*real)(MPI_Comm, MPI_Errhandler) = dlsym(RTLD_NEXT, "PMPI_Comm_set_errhandler");
  const int code = real(comm, handler);
  if (interrupting) {
    interrupting = false;
    pthread_create(&interrupter, NULL, make_error, NULL);
    pause_ms(100);
  }
  return code;
}

static void error_of_another_thread(void) {
  MPI_Errhandler counting;
  MPI_Comm_create_errhandler(count_error, &counting);
  MPI_Comm_set_errhandler(MPI_COMM_WORLD, counting);
  void* base;
  MPI_Win win;
  interrupting = true;
  expect_class(MPI_Win_allocate(INT64_MAX / 2, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &base, &win),
               MPI_ERR_NO_MEM, "MPI_Win_allocate");
  expect(interrupting, false, "the other thread has yet to start");
  pthread_join(interrupter, NULL);
  expect(handled[MPI_ERR_NO_MEM], 1, "calls of the handler for the window");
  expect(handled[MPI_ERR_RANK], 1, "calls of the handler for the other thread");
  MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_ARE_FATAL);
  MPI_Errhandler_free(&counting);
}

/* UCX starts with the first window. */
static void ucx(void) {
  const char* variable = getenv("MPI_UCX_TLS") ? "MPI_UCX_TLS" : "UCX_TLS";
  char* usual = strdup(getenv(variable));
  if (unlucky()) setenv(variable, "no_such_transport", 1);
  expect_failure(8, MPI_ERR_OTHER);
  setenv(variable, usual, 1);
  free(usual);
  exchange();
}

int main(int argc, char** argv) {
  static const struct scenario scenarios[] = {
      {"allocation", allocation},
      {"shared-memory", shared_memory},
      {"error-of-another-thread", error_of_another_thread},
      {"ucx", ucx},
      {"exchange", exchange},
      {NULL, NULL},
  };
  return run_scenarios(argc, argv, scenarios);
}
