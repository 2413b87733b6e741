/* Containers and limits. Each takes effect before MPI_Init, or before the first window.
 *   surroundings NAME [AMOUNT] */
#include <dlfcn.h>
#include <fcntl.h>
#include <sched.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/mount.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "../mpi/support/observe.h"
#include "../mpi/support/window.h"

static long amount;

static void require(long result, const char* what) {
  if (result >= 0) return;
  perror(what);
  exit(2);
}

/* Each rank puts a long and a short message to the right. Returns how many went by load and store.
 */
static long long exchange(enum flavor chosen, MPI_Aint bytes) {
  enum { WORDS = 1 << 14 };
  static int64_t ones[WORDS];
  for (int word = 0; word < WORDS; word++) ones[word] = 1;
  flavor = chosen;
  struct window window = open_window(bytes > 0 ? bytes : (MPI_Aint)sizeof ones);
  const long long before = counter("direct_operations");
  MPI_Win_fence(0, window.win);
  MPI_Put(ones, WORDS, MPI_INT64_T, right, word_at(&window, right, 0), WORDS, MPI_INT64_T,
          window.win);
  MPI_Win_fence(0, window.win);
  increment_word(&window, right, WORDS - 1);
  MPI_Win_fence(0, window.win);
  expect(own_word(&window, 0) + own_word(&window, WORDS - 1), 3, "sum of two words");
  const long long direct = counter("direct_operations") - before;
  close_window(&window);
  return direct;
}

static void write_setting(const char* path, const char* format, int id) {
  FILE* file = fopen(path, "w");
  require(file && fprintf(file, format, id, id) >= 0 && fclose(file) == 0 ? 0 : -1, path);
}

/* As in a rootless container for each rank. */
static void enter_user_namespace(void) {
  const int user = (int)getuid(), group = (int)getgid();
  require(unshare(CLONE_NEWUSER), "unshare");
  write_setting("/proc/self/setgroups", "deny", 0);
  write_setting("/proc/self/uid_map", "%d %d 1", user);
  write_setting("/proc/self/gid_map", "%d %d 1", group);
}

static void all_flavors_on_one_host(void) {
  expect(exchange(ALLOCATE, 0), 2, "direct operations in an allocated window");
  expect(exchange(SHARED, 0), 2, "direct operations in a shared window");
  exchange(CREATE, 0);
  expect(dlopen("libsluice-ucx.so", RTLD_NOW | RTLD_NOLOAD) ||
             dlopen("libsluice-ofi.so", RTLD_NOW | RTLD_NOLOAD),
         false, "a network's transport is loaded");
}

/* A host name and a process table of its own. */
static void enter_container(const char* name) {
  require(unshare(CLONE_NEWUTS | CLONE_NEWPID | CLONE_NEWNS), "unshare");
  require(sethostname(name, strlen(name)), "sethostname");
  const pid_t child = fork();
  require(child, "fork");
  if (child > 0) {
    int status;
    waitpid(child, &status, 0);
    _exit(WIFEXITED(status) ? WEXITSTATUS(status) : 1);
  }
  require(mount(NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL), "private mounts");
  require(mount("proc", "/proc", "proc", 0, NULL), "/proc");
}

static void take_one_name(void) { enter_container("box"); }

static void take_own_name(void) {
  char name[32];
  snprintf(name, sizeof name, "box%d", (int)getpid());
  enter_container(name);
}

static void two_hosts(void) { expect(exchange(ALLOCATE, 0), 0, "direct operations"); }

static void shrink_dev_shm(void) {
  if (rank == 0) require(mount("tmpfs", "/dev/shm", "tmpfs", 0, "size=1m"), "/dev/shm");
  MPI_Barrier(MPI_COMM_WORLD);
  expect(exchange(ALLOCATE, 8 << 20), 2, "direct operations");
  exchange(CREATE, 0);
}

static void pages_stay_untouched(void) {
  enum { MIB = 512 };
  char* base;
  MPI_Win win;
  MPI_Win_allocate((MPI_Aint)MIB << 20, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &base, &win);
  *base = 1;
  const size_t page = (size_t)sysconf(_SC_PAGESIZE), pages = ((size_t)MIB << 20) / page;
  unsigned char* present = zeroed(pages, 1);
  require(mincore(base - (uintptr_t)base % page, pages * page, present), "mincore");
  size_t taken = 0;
  for (size_t i = 0; i < pages; i++) taken += present[i] & 1;
  expect_at_least(taken, 1, "pages in memory");
  expect_at_most(taken * page, 8 << 20, "bytes in memory");
  free(present);
  MPI_Win_free(&win);
}

static void leave_descriptors(long spare) {
  enum { LIMIT = 1024 };
  int taken[LIMIT], count = 0;
  require(setrlimit(RLIMIT_NOFILE, &(struct rlimit){LIMIT, LIMIT}), "setrlimit");
  while ((taken[count] = open("/dev/null", O_RDONLY)) >= 0) count++;
  while (spare-- > 0 && count > 0) close(taken[--count]);
}

static void leave_address_space(long mib) {
  const rlim_t bytes = (status_field("/proc/self/status", "VmSize", 10) << 10) + (mib << 20);
  require(setrlimit(RLIMIT_AS, &(struct rlimit){bytes, bytes}), "setrlimit");
}

/* Open MPI loads components and connects on first use, for which it needs both too. */
static void warm_up(void) {
  counter("direct_operations");
  int own = 0, all[64];
  MPI_Allgather(&own, 1, MPI_INT, all, 1, MPI_INT, MPI_COMM_WORLD);
  MPI_Alltoall(MPI_IN_PLACE, 1, MPI_INT, all, 1, MPI_INT, MPI_COMM_WORLD);
}

static void few_descriptors(void) {
  warm_up();
  leave_descriptors(amount);
  exchange(CREATE, 0);
}

static void little_address_space(void) {
  warm_up();
  leave_address_space(amount);
  exchange(CREATE, 0);
}

static void expect_refusal(void (*leave)(long), int error_class) {
  warm_up();
  if (rank == ranks - 1) leave(amount);
  MPI_Win win;
  MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
  expect_class(MPI_Win_create(&amount, sizeof amount, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &win),
               error_class, "MPI_Win_create");
}

static void too_few_descriptors(void) { expect_refusal(leave_descriptors, MPI_ERR_OTHER); }
static void too_little_address_space(void) { expect_refusal(leave_address_space, MPI_ERR_NO_MEM); }

/* The last rank runs out after the window is made, and before its peer connects. It polls while
 * the accept fails, which UCX alone can answer with an abort. */
static void descriptors_run_out(void) {
  warm_up();
  if (rank == ranks - 1) leave_descriptors(amount);
  struct window window = open_window(8);
  MPI_Win_set_errhandler(window.win, MPI_ERRORS_RETURN);
  if (rank == ranks - 1) leave_descriptors(0);
  MPI_Barrier(MPI_COMM_WORLD);
  while (rank == ranks - 1 && access("refused", F_OK) != 0) MPI_Win_sync(window.win);
  expect_class(MPI_Win_fence(0, window.win), MPI_ERR_OTHER, "MPI_Win_fence");
  if (rank == 0) expect(mkdir("refused", 0700), 0, "mkdir");
  expect_class(MPI_Win_free(&window.win), MPI_SUCCESS, "MPI_Win_free");
}

static void expect_default_handlers(const char* when) {
  const int signals[] = {SIGHUP, SIGILL};
  for (size_t i = 0; i < sizeof signals / sizeof *signals; i++) {
    struct sigaction now;
    sigaction(signals[i], NULL, &now);
    expect(now.sa_handler == SIG_DFL, true, "signal %d has its default action %s", signals[i],
           when);
  }
}

static void reset_handlers(void) {
  signal(SIGHUP, SIG_DFL);
  signal(SIGILL, SIG_DFL);
}

static void ucx_comes_with_a_window(void) {
  expect(dlopen("libucs.so.0", RTLD_NOW | RTLD_NOLOAD) != NULL, false, "UCX is loaded");
  expect_default_handlers("without a window");
  exchange(CREATE, 0);
  expect(dlopen("libucs.so.0", RTLD_NOW | RTLD_NOLOAD) != NULL, true, "UCX is loaded at last");
  expect_default_handlers("after a window");
}

int main(int argc, char** argv) {
  static const struct {
    const char* name;
    void (*before_mpi)(void);
    void (*run)(void);
  } all[] = {
      {"user-namespaces", enter_user_namespace, all_flavors_on_one_host},
      {"hosts-with-one-name", take_one_name, two_hosts},
      {"host-with-many-names", take_own_name, all_flavors_on_one_host},
      {"small-dev-shm", NULL, shrink_dev_shm},
      {"pages-stay-untouched", NULL, pages_stay_untouched},
      {"few-descriptors", NULL, few_descriptors},
      {"little-address-space", NULL, little_address_space},
      {"too-few-descriptors", NULL, too_few_descriptors},
      {"too-little-address-space", NULL, too_little_address_space},
      {"descriptors-run-out", NULL, descriptors_run_out},
      {"ucx-comes-with-a-window", reset_handlers, ucx_comes_with_a_window},
  };
  for (size_t i = 0; argc > 1 && i < sizeof all / sizeof *all; i++) {
    if (strcmp(argv[1], all[i].name) != 0) continue;
    amount = argc > 2 ? strtol(argv[2], NULL, 10) : 0;
    if (all[i].before_mpi) all[i].before_mpi();
    begin_case(MPI_THREAD_MULTIPLE);
    all[i].run();
    return end_case();
  }
  return 2;
}
