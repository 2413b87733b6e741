/* Long transfers over TCP, which are sent from the application's own memory. */
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "support/observe.h"
#include "support/scenario.h"

/* The longest is more than the sockets hold. */
enum { FEW_WORDS = 40000, MANY_WORDS = 1500000, HOME = 0 };
static int64_t sent[MANY_WORDS], fetched[MANY_WORDS];

static void fill(int64_t* words, int count, int64_t first) {
  for (int i = 0; i < count; i++) words[i] = first + i;
}

static void expect_filled(const int64_t* words, int count, int64_t first) {
  int right_ones = 0;
  while (right_ones < count && words[right_ones] == first + right_ones) right_ones++;
  expect(right_ones, count, "words that count up from %lld", (long long)first);
}

/* Only a target that has granted its lock gets zero-copy sends. */
static void lock_and_hear_from(const struct window* window, int target) {
  MPI_Win_lock(MPI_LOCK_SHARED, target, 0, window->win);
  get_word(window, target, 0);
}

enum completion { FLUSH_LOCAL, FLUSH_LOCAL_ALL, REQUEST, COMPLETIONS };

static void write_and_complete(const struct window* window, int count, bool accumulates,
                               enum completion completion) {
  const MPI_Aint start = window->starts[right];
  MPI_Win win = window->win;
  MPI_Request request;
  if (completion == REQUEST && accumulates) {
    MPI_Raccumulate(sent, count, MPI_INT64_T, right, start, count, MPI_INT64_T, MPI_REPLACE, win,
                    &request);
  } else if (completion == REQUEST) {
    MPI_Rput(sent, count, MPI_INT64_T, right, start, count, MPI_INT64_T, win, &request);
  } else if (accumulates) {
    MPI_Accumulate(sent, count, MPI_INT64_T, right, start, count, MPI_INT64_T, MPI_REPLACE, win);
  } else {
    MPI_Put(sent, count, MPI_INT64_T, right, start, count, MPI_INT64_T, win);
  }
  if (completion == REQUEST) MPI_Wait(&request, MPI_STATUS_IGNORE);
  if (completion == FLUSH_LOCAL) MPI_Win_flush_local(right, win);
  if (completion == FLUSH_LOCAL_ALL) MPI_Win_flush_local_all(win);
}

static void local_completion_frees_the_buffer(void) {
  struct window window = open_window(sizeof sent);
  lock_and_hear_from(&window, right);
  for (int round = 0; round < 4 * COMPLETIONS; round++) {
    const int count = round % 2 ? FEW_WORDS : MANY_WORDS;
    fill(sent, count, round + 1);
    write_and_complete(&window, count, round / 2 % 2, round / 4);
    for (int i = count; i-- > 0;) sent[i] = -1; /* the end is the likeliest to be unsent */
    MPI_Win_flush(right, window.win);
    MPI_Get(fetched, count, MPI_INT64_T, right, window.starts[right], count, MPI_INT64_T,
            window.win);
    MPI_Win_flush(right, window.win);
    expect_filled(fetched, count, round + 1);
  }
  MPI_Win_unlock(right, window.win);
  close_window(&window);
}

/* A copy would wait in its batch, as osc_sluice_batch_age_us is long. The amount is the number of
 * batches that must have left. */
static void a_long_put_leaves_at_once(void) {
  struct window window = open_window(sizeof sent);
  lock_and_hear_from(&window, right);
  const long long before = counter("batches_sent");
  MPI_Put(sent, FEW_WORDS, MPI_INT64_T, right, 0, FEW_WORDS, MPI_INT64_T, window.win);
  expect(counter("batches_sent") - before, amount_or(3), "batches_sent");
  MPI_Win_unlock(right, window.win);
  close_window(&window);
}

/* The owner overwrites its memory as soon as a reader's epoch is over for it. */
static void an_epoch_outlasts_its_replies(void) {
  struct window window = open_window(sizeof sent);
  int64_t* own = window.base;
  for (int round = 1; round <= 2 * EPOCH_KINDS; round++) {
    fill(own, MANY_WORDS, round);
    begin_ring_epoch(&window, round % EPOCH_KINDS);
    if (rank != HOME) {
      MPI_Get(fetched, MANY_WORDS, MPI_INT64_T, right, window.starts[right], MANY_WORDS,
              MPI_INT64_T, window.win);
    }
    end_ring_epoch(&window, round % EPOCH_KINDS);
    for (int i = MANY_WORDS; i-- > 0;) own[i] = -1;
    if (rank != HOME) expect_filled(fetched, MANY_WORDS, round);
  }
  close_window(&window);
}

static volatile sig_atomic_t woken;

static void wake(int number) { woken = number; }

/* For a job without the assist thread, in which nobody reads the target's socket meanwhile. */
static void a_local_flush_needs_no_target(void) {
  enum { WORDS = MANY_WORDS / 2 }; /* within the credits */
  struct window window = open_window(sizeof sent);
  signal(SIGUSR1, wake);
  int target = getpid();
  MPI_Bcast(&target, 1, MPI_INT, HOME, MPI_COMM_WORLD);
  if (rank == 1) lock_and_hear_from(&window, HOME);
  MPI_Barrier(MPI_COMM_WORLD);
  if (rank == 1) {
    fill(sent, WORDS, 7);
    MPI_Put(sent, WORDS, MPI_INT64_T, HOME, 0, WORDS, MPI_INT64_T, window.win);
    MPI_Win_flush_local(HOME, window.win);
    memset(sent, 0, sizeof sent);
    kill(target, SIGUSR1);
    MPI_Win_unlock(HOME, window.win);
  }
  while (rank == HOME && !woken) pause_ms(1);
  settle(&window);
  if (rank == HOME) expect_filled(window.base, WORDS, 7);
  close_window(&window);
}

int main(int argc, char** argv) {
  static const struct scenario scenarios[] = {
      {"local-completion-frees-the-buffer", local_completion_frees_the_buffer},
      {"a-long-put-leaves-at-once", a_long_put_leaves_at_once},
      {"an-epoch-outlasts-its-replies", an_epoch_outlasts_its_replies},
      {"a-local-flush-needs-no-target", a_local_flush_needs_no_target},
      {NULL, NULL},
  };
  return run_scenarios(argc, argv, scenarios);
}
