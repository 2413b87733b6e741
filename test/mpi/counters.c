/* The MPI_T counters, and what they show of the parameters. */
#include <string.h>

#include "support/observe.h"
#include "support/scenario.h"

enum { CALLS = 1000 };

static const char* const names[] = {"puts",
                                    "gets",
                                    "accumulates",
                                    "fetching_atomics",
                                    "put_bytes",
                                    "get_bytes",
                                    "accumulate_bytes",
                                    "fetching_atomic_bytes",
                                    "batched_operations",
                                    "batched_bytes",
                                    "routed_operations",
                                    "routed_bytes",
                                    "batches_relayed",
                                    "batches_forwarded",
                                    "endpoints",
                                    "membarriers",
                                    "direct_operations",
                                    "direct_bytes",
                                    "rdma_operations",
                                    "rdma_bytes",
                                    "batches_sent",
                                    "batch_bytes_sent",
                                    "batch_bytes_offered",
                                    "batches_applied",
                                    "batches_held",
                                    "batches_resent",
                                    "flushes",
                                    "single_operation_flushes",
                                    "round_trips",
                                    "flush_wait_ns",
                                    "lock_wait_ns",
                                    "credit_wait_ns",
                                    "epoch_wait_ns",
                                    "peak_buffer_bytes",
                                    "assist_wakeups",
                                    "assist_batches"};
enum { COUNTERS = sizeof names / sizeof *names };
static long long marked[COUNTERS];

static void mark(void) {
  for (int i = 0; i < COUNTERS; i++) marked[i] = counter(names[i]);
}

static long long since_mark(const char* name) {
  int i = 0;
  while (i < COUNTERS - 1 && strcmp(names[i], name) != 0) i++;
  return counter(name) - marked[i];
}

static void expect_grown(const char* name, long long by) {
  expect(since_mark(name), by, "%s", name);
}

/* The lock is granted before the mark, so that only operations count. */
static struct window begin(void) {
  struct window window = open_window(1024);
  MPI_Win_lock_all(0, window.win);
  get_word(&window, right, 0);
  MPI_Barrier(MPI_COMM_WORLD);
  mark();
  MPI_Barrier(MPI_COMM_WORLD);
  return window;
}

static void end(struct window* window) {
  MPI_Win_unlock_all(window->win);
  close_window(window);
}

static void issue_one_of_each(const struct window* window, int target) {
  static int source[8], result[3][8];
  const MPI_Aint at = window->starts[target];
  MPI_Win win = window->win;
  MPI_Put(source, 8, MPI_INT, target, at, 8, MPI_INT, win);
  MPI_Put(source, 1, MPI_SHORT, target, at + 64, 1, MPI_SHORT, win);
  MPI_Get(result[0], 3, MPI_INT, target, at + 128, 3, MPI_INT, win);
  MPI_Accumulate(source, 5, MPI_INT, target, at + 192, 5, MPI_INT, MPI_SUM, win);
  MPI_Get_accumulate(source, 2, MPI_INT, result[1], 2, MPI_INT, target, at + 256, 2, MPI_INT,
                     MPI_SUM, win);
  MPI_Fetch_and_op(source, &result[2][0], MPI_INT, target, at + 320, MPI_SUM, win);
  MPI_Compare_and_swap(source, source, &result[2][1], MPI_INT, target, at + 384, win);
  MPI_Win_flush(target, win);
}

static void count_operations(int target, bool batched) {
  enum { OPERATIONS = 7, BYTES = 34 + 12 + 20 + 16 };
  struct window window = begin();
  issue_one_of_each(&window, target);
  end(&window); /* totals outlive the window */
  expect_grown("puts", 2);
  expect_grown("put_bytes", 34);
  expect_grown("gets", 1);
  expect_grown("get_bytes", 12);
  expect_grown("accumulates", 1);
  expect_grown("accumulate_bytes", 20);
  expect_grown("fetching_atomics", 3);
  expect_grown("fetching_atomic_bytes", 16);
  expect_grown("batched_operations", batched ? OPERATIONS : 0);
  expect_grown("batched_bytes", batched ? BYTES : 0);
  expect_grown("direct_operations", batched ? 0 : OPERATIONS);
  expect_grown("direct_bytes", batched ? 0 : BYTES);
  expect_grown("rdma_operations", 0);
  expect_grown("rdma_bytes", 0);
}

static void batched(void) { count_operations(right, true); }
static void direct(void) { count_operations(right, false); }
static void own_memory(void) { count_operations(rank, false); }

/* Needs batches that never age. */
static void one_round_trip_a_flush(void) {
  struct window window = begin();
  for (int i = 0; i < CALLS; i++) increment_word(&window, right, 0);
  MPI_Win_flush(right, window.win);
  MPI_Win_flush(right, window.win);
  expect(fetch_word(&window, right, 0, MPI_SUM, 1), CALLS, "word");
  MPI_Barrier(MPI_COMM_WORLD);
  expect_grown("flushes", 2);
  expect_grown("single_operation_flushes", 1);
  expect_grown("round_trips", 2);
  expect_grown("batches_sent", 2);
  expect_grown("batches_applied", 2);
  expect_grown("batches_held", 0);
  expect_grown("batches_resent", 0);
  expect_grown("credit_wait_ns", 0);
  expect_at_least(since_mark("batch_bytes_sent"), 8 * CALLS, "batch_bytes_sent");
  expect_at_most(since_mark("batch_bytes_sent"), since_mark("batch_bytes_offered"), "the fill");
  expect_at_least(counter("peak_buffer_bytes"), 8 * CALLS, "peak_buffer_bytes");
  end(&window);
}

static void lock_rides_on_the_batch(void) {
  struct window window = begin();
  MPI_Win_unlock_all(window.win);
  MPI_Barrier(MPI_COMM_WORLD);
  mark();
  MPI_Win_lock(MPI_LOCK_EXCLUSIVE, right, 0, window.win);
  increment_word(&window, right, 0);
  MPI_Win_unlock(right, window.win);
  expect_grown("round_trips", 1);
  expect_grown("batches_sent", 1);
  mark();
  MPI_Win_lock_all(0, window.win);
  MPI_Win_flush_all(window.win);
  MPI_Win_unlock_all(window.win);
  expect_grown("round_trips", 0);
  close_window(&window);
}

/* With one credit and 256-byte batches, a flood gets through, and no batch is larger. */
static void small_batches(void) {
  struct window window = begin();
  for (int i = 0; i < CALLS; i++) increment_word(&window, right, 0);
  expect(fetch_word(&window, right, 0, MPI_NO_OP, 0), CALLS, "word");
  expect_at_least(since_mark("batches_sent"), 8 * CALLS / 256.0, "batches_sent");
  expect_at_most(since_mark("batch_bytes_offered"), 256 * since_mark("batches_sent"),
                 "bytes offered");
  end(&window);
}

/* For a job with small batches, one credit and no assist thread. That thread can take an answer
 * before the application begins to wait for it, and then there is no wait to time. */
static void waits_are_timed(void) {
  struct window window = begin();
  for (int i = 0; i < CALLS; i++) increment_word(&window, right, 0);
  expect_at_least(since_mark("credit_wait_ns"), 1, "credit_wait_ns");
  expect_grown("flush_wait_ns", 0);
  expect(fetch_word(&window, right, 0, MPI_NO_OP, 0), CALLS, "word");
  expect_at_least(since_mark("flush_wait_ns"), 1, "flush_wait_ns");
  end(&window);
}

/* The amount is how many accumulates go out between two waits. */
static void accumulates_per_wait(void) {
  const long per_wait = amount_or(CALLS);
  struct window window = begin();
  for (int i = 0; i < CALLS; i++) increment_word(&window, right, 0);
  MPI_Win_flush(right, window.win);
  expect_grown("round_trips", (CALLS + per_wait - 1) / per_wait);
  expect(get_word(&window, right, 0), CALLS, "word");
  end(&window);
}

/* No flush: a message sent after the call must find the accumulate applied. */
static void applied_on_return(void) {
  struct window window = begin();
  for (int i = 1; i <= 50; i++) {
    increment_word(&window, right, 0);
    MPI_Sendrecv(NULL, 0, MPI_BYTE, right, 0, NULL, 0, MPI_BYTE, left, 0, MPI_COMM_WORLD,
                 MPI_STATUS_IGNORE);
    expect_at_least(own_word(&window, 0), i, "word");
  }
  end(&window);
}

int main(int argc, char** argv) {
  static const struct scenario scenarios[] = {
      {"batched", batched},
      {"direct", direct},
      {"own-memory", own_memory},
      {"one-round-trip-a-flush", one_round_trip_a_flush},
      {"lock-rides-on-the-batch", lock_rides_on_the_batch},
      {"small-batches", small_batches},
      {"waits-are-timed", waits_are_timed},
      {"accumulates-per-wait", accumulates_per_wait},
      {"applied-on-return", applied_on_return},
      {NULL, NULL},
  };
  return run_scenarios(argc, argv, scenarios);
}
