/* The assist thread's life, signals and place. cases/target-outside-mpi.c shows it at work. */
#include <errno.h>
#include <fenv.h>
#include <float.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <math.h>
#include <sched.h>
#include <signal.h>
#include <stddef.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#include "support/observe.h"
#include "support/scenario.h"

static void starts_with_a_window(void) {
  expect(assist_thread_status() == NULL, true, "there is no thread before the first window");
  struct window window = open_window(8);
  expect(assist_thread_status() != NULL, amount_or(true), "there is a thread");
  close_window(&window);
}

static unsigned long long field_of_thread(const char* name) {
  struct window window = open_window(8);
  const char* status = assist_thread_status();
  expect(status != NULL, true, "there is a thread");
  const unsigned long long value = status ? status_field(status, name, 16) : 0;
  close_window(&window);
  return value;
}

static void blocks_signals(void) {
  const unsigned long long blocked = field_of_thread("SigBlk");
  const int signals[] = {SIGHUP, SIGINT, SIGTERM, SIGALRM, SIGUSR1, SIGUSR2, SIGCHLD, SIGPROF};
  for (size_t i = 0; i < sizeof signals / sizeof *signals; i++)
    expect(blocked >> (signals[i] - 1) & 1, 1, "signal %d is blocked", signals[i]);
  const int faults[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL};
  for (size_t i = 0; i < sizeof faults / sizeof *faults; i++)
    expect(blocked >> (faults[i] - 1) & 1, 0, "signal %d is blocked", faults[i]);
  expect(status_field("/proc/self/status", "SigBlk", 16), 0, "the application's blocked signals");
}

static void placed_on(void) {
  expect(field_of_thread("Cpus_allowed"), 1ULL << amount_or(0), "the thread's CPUs");
}

static void spin_until_word(const struct window* window, long word, int64_t value) {
  while (own_word(window, word) < value) sched_yield();
}

/* Nobody flushes or calls MPI, so only the threads can send and apply the batches. */
static void sends_aged_batches(void) {
  enum { LAPS = 5 };
  struct window window = open_window(8);
  const long long applied = counter("assist_batches");
  MPI_Win_lock_all(0, window.win);
  get_word(&window, right, 0);
  MPI_Barrier(MPI_COMM_WORLD);
  for (int lap = 1; lap <= LAPS; lap++) {
    if (rank != 0) spin_until_word(&window, 0, lap);
    increment_word(&window, right, 0);
    if (rank == 0) spin_until_word(&window, 0, lap);
  }
  MPI_Win_unlock_all(window.win);
  close_window(&window);
  expect_at_least(counter("assist_batches") - applied, 1, "batches that the thread applied");
}

/* As a sandbox does. It comes before the first window. */
static void without_membarrier(void) {
  struct sock_filter steps[] = {
      BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
      BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_membarrier, 0, 1),
      BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EPERM),
      BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
  };
  const struct sock_fprog filter = {sizeof steps / sizeof *steps, steps};
  expect(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0), 0, "giving up privileges");
  expect(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter), 0, "installing the filter");
  sends_aged_batches();
}

/* Comes before the first window. Rank 1 sleeps outside MPI, so its thread does the sums. */
static void has_its_own_float_environment(void) {
  fesetround(FE_UPWARD);
  feenableexcept(FE_OVERFLOW);
  struct window window = open_window(3 * sizeof(double));
  fesetenv(FE_DFL_ENV);
  double* own = window.base;
  const double added[] = {DBL_EPSILON / 4, DBL_MAX};
  own[0] = 1;
  own[1] = DBL_MAX;
  MPI_Win_lock_all(0, window.win);
  MPI_Barrier(MPI_COMM_WORLD);
  if (rank == 0) {
    while (get_word(&window, 1, 2) == 0) continue;
    MPI_Accumulate(added, 2, MPI_DOUBLE, 1, window.starts[1], 2, MPI_DOUBLE, MPI_SUM, window.win);
    MPI_Win_flush(1, window.win);
    put_word(&window, 1, 2, 2);
  } else if (rank == 1) {
    ((volatile int64_t*)own)[2] = 1;
    spin_until_word(&window, 2, 2);
    expect(own[0] == 1, true, "the sum is rounded to nearest");
    expect(isinf(own[1]) != 0, true, "the sum overflows without a trap");
  }
  MPI_Win_unlock_all(window.win);
  close_window(&window);
}

/* Counts wakeups, not time: a thread that ticked would have a thousand. On a network that cannot
 * wake it, it has about a hundred. */
static void rests_when_idle(void) {
  struct window window = open_window(8);
  begin_ring_epoch(&window, LOCK_ALL);
  increment_word(&window, right, 0);
  end_ring_epoch(&window, LOCK_ALL);
  const long long before = counter("assist_wakeups");
  pause_ms(500);
  expect_at_most(counter("assist_wakeups") - before, amount_or(150), "wakeups in half a second");
  close_window(&window);
}

/* A program that computes between its messages, with a window that it no longer uses. A thread that
 * ticked after each burst of polls would wake twice a round. */
static void rests_beside_messages(void) {
  enum { ROUNDS = 200, POLLS = 1000, WAKEUPS_PER_SECOND_IF_DEAF = 100 };
  struct window window = open_window(8);
  begin_ring_epoch(&window, LOCK_ALL);
  increment_word(&window, right, 0);
  end_ring_epoch(&window, LOCK_ALL);
  const long long before = counter("assist_wakeups");
  const double start = MPI_Wtime();
  for (int round = 0, found = 0; round < ROUNDS; round++) {
    for (int poll = 0; poll < POLLS; poll++)
      MPI_Iprobe(MPI_ANY_SOURCE, 0, MPI_COMM_WORLD, &found, MPI_STATUS_IGNORE);
    pause_ms(2);
  }
  expect_at_most(counter("assist_wakeups") - before,
                 ROUNDS / 2.0 + WAKEUPS_PER_SECOND_IF_DEAF * (MPI_Wtime() - start), "wakeups");
  close_window(&window);
}

int main(int argc, char** argv) {
  static const struct scenario scenarios[] = {
      {"starts-with-a-window", starts_with_a_window},
      {"blocks-signals", blocks_signals},
      {"placed-on", placed_on},
      {"sends-aged-batches", sends_aged_batches},
      {"without-membarrier", without_membarrier},
      {"has-its-own-float-environment", has_its_own_float_environment},
      {"rests-beside-messages", rests_beside_messages},
      {"rests-when-idle", rests_when_idle},
      {NULL, NULL},
  };
  return run_scenarios(argc, argv, scenarios);
}
