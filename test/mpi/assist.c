/* The assist thread's life, signals and place. cases/target-outside-mpi.c shows it at work. */
#include <sched.h>
#include <signal.h>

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

static void spin_until(const struct window* window, int64_t value) {
  while (own_word(window, 0) < value) sched_yield();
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
    if (rank != 0) spin_until(&window, lap);
    increment_word(&window, right, 0);
    if (rank == 0) spin_until(&window, lap);
  }
  MPI_Win_unlock_all(window.win);
  close_window(&window);
  expect_at_least(counter("assist_batches") - applied, 1, "batches that the thread applied");
}

/* Counts wakeups, not time: a thread that polled or ticked would have hundreds. */
static void rests_when_idle(void) {
  struct window window = open_window(8);
  begin_ring_epoch(&window, LOCK_ALL);
  increment_word(&window, right, 0);
  end_ring_epoch(&window, LOCK_ALL);
  const long long before = counter("assist_wakeups");
  pause_ms(500);
  expect_at_most(counter("assist_wakeups") - before, 50, "wakeups in half a second");
  close_window(&window);
}

int main(int argc, char** argv) {
  static const struct scenario scenarios[] = {
      {"starts-with-a-window", starts_with_a_window},
      {"blocks-signals", blocks_signals},
      {"placed-on", placed_on},
      {"sends-aged-batches", sends_aged_batches},
      {"rests-when-idle", rests_when_idle},
      {NULL, NULL},
  };
  return run_scenarios(argc, argv, scenarios);
}
