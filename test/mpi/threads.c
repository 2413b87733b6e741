/* MPI_THREAD_MULTIPLE. The whole program runs with at most 1,024 descriptors. */
#include <pthread.h>
#include <sys/resource.h>

#include "support/observe.h"
#include "support/scenario.h"

enum { THREADS = 4, MOST_THREADS = 64, HOME = 0 };

static struct window windows[1000];
static MPI_Comm comms[THREADS];
static int window_count;

struct job {
  void (*work)(int thread);
  int thread;
};

static void* do_job(void* argument) {
  const struct job* job = argument;
  job->work(job->thread);
  return NULL;
}

static void in_threads(int count, void (*work)(int thread)) {
  pthread_t threads[MOST_THREADS];
  struct job jobs[MOST_THREADS];
  for (int t = 0; t < count; t++) {
    jobs[t] = (struct job){work, t};
    if (pthread_create(&threads[t], NULL, do_job, &jobs[t]) != 0) abort();
  }
  for (int t = 0; t < count; t++) pthread_join(threads[t], NULL);
}

static void visit_every_nth_window(int thread) {
  for (int i = thread; i < window_count; i += MOST_THREADS) {
    MPI_Win_lock(MPI_LOCK_EXCLUSIVE, right, 0, windows[i].win);
    expect(fetch_word(&windows[i], right, 0, MPI_SUM, i + 1), 0, "word of window %d", i);
    MPI_Win_unlock(right, windows[i].win);
  }
}

static void many_windows(void) {
  window_count = (int)amount_or(1000);
  for (int i = 0; i < window_count; i++) windows[i] = open_window(8);
  in_threads(MOST_THREADS, visit_every_nth_window);
  MPI_Barrier(MPI_COMM_WORLD);
  for (int i = 0; i < window_count; i++) {
    expect(own_word(&windows[i], 0), i + 1, "window %d", i);
    close_window(&windows[i]);
  }
}

static void make_use_and_free(int thread) {
  for (enum epoch kind = FENCE; kind < EPOCH_KINDS; kind++) {
    struct window window = open_window_on(comms[thread], 8, MPI_INFO_NULL);
    begin_ring_epoch(&window, kind);
    for (int i = 0; i <= thread; i++) increment_word(&window, right, 0);
    end_ring_epoch(&window, kind);
    expect(own_word(&window, 0), thread + 1, "word of thread %d in epoch %d", thread, kind);
    close_window(&window);
  }
}

static void windows_made_at_once(void) {
  for (int t = 0; t < THREADS; t++) MPI_Comm_dup(MPI_COMM_WORLD, &comms[t]);
  in_threads(THREADS, make_use_and_free);
  for (int t = 0; t < THREADS; t++) MPI_Comm_free(&comms[t]);
}

enum { ROUNDS = 30, BURST = 200, ROW = 500, SHARED_WORD = THREADS * ROW };
static MPI_Datatype every_second;

/* All threads append to one channel, flush it, wait for requests and share a derived type. */
static void share_the_channel(int thread) {
  const struct window* window = &windows[0];
  const MPI_Aint row = word_at(window, right, thread * ROW);
  int64_t sent[ROW / 2], fetched[ROW / 2];
  for (int round = 1; round <= ROUNDS; round++) {
    MPI_Request request;
    for (int i = 0; i < BURST; i++) increment_word(window, right, SHARED_WORD);
    for (int i = 0; i < ROW / 2; i++) sent[i] = round * ROW + i + thread;
    MPI_Put(sent, ROW / 2, MPI_INT64_T, right, row, 1, every_second, window->win);
    if (round % 2)
      MPI_Win_flush(right, window->win);
    else
      MPI_Win_flush_all(window->win);
    MPI_Rget(fetched, ROW / 2, MPI_INT64_T, right, row, 1, every_second, window->win, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    for (int i = 0; i < ROW / 2; i++)
      expect(fetched[i], sent[i], "word %d of thread %d", i, thread);
  }
}

static void one_channel(void) {
  MPI_Type_vector(ROW / 2, 1, 2, MPI_INT64_T, &every_second);
  MPI_Type_commit(&every_second);
  windows[0] = open_window(8 * (SHARED_WORD + 1));
  begin_ring_epoch(&windows[0], LOCK_ALL);
  in_threads(THREADS, share_the_channel);
  end_ring_epoch(&windows[0], LOCK_ALL);
  expect(own_word(&windows[0], SHARED_WORD), THREADS * ROUNDS * BURST, "shared word");
  close_window(&windows[0]);
  MPI_Type_free(&every_second);
}

static void lock_one_target(int target) {
  for (int round = 0; round < ROUNDS; round++) {
    MPI_Win_lock(MPI_LOCK_EXCLUSIVE, target, 0, windows[0].win);
    put_word(&windows[0], target, 0, get_word(&windows[0], target, 0) + 1);
    MPI_Win_unlock(target, windows[0].win);
  }
}

static void a_target_each(void) {
  windows[0] = open_window(8);
  in_threads(ranks, lock_one_target);
  settle(&windows[0]);
  expect(own_word(&windows[0], 0), ROUNDS * ranks, "counter");
  close_window(&windows[0]);
}

/* Home keeps its lock on window 0 until every second thread has got through on window 1. */
static void wait_or_release(int thread) {
  if (thread == 1) pause_ms(20);
  MPI_Win_lock(MPI_LOCK_SHARED, HOME, 0, windows[thread].win);
  const int64_t old = fetch_word(&windows[thread], HOME, 0, MPI_SUM, 1);
  if (thread == 0) expect_at_least(old, 100, "word after the owner's epoch");
  MPI_Win_unlock(HOME, windows[thread].win);
}

static void one_waits_another_runs(void) {
  windows[0] = open_window(8);
  windows[1] = open_window(8);
  if (rank == HOME) MPI_Win_lock(MPI_LOCK_EXCLUSIVE, HOME, 0, windows[0].win);
  MPI_Barrier(MPI_COMM_WORLD);
  if (rank == HOME) {
    while (own_word(&windows[1], 0) < ranks - 1) MPI_Win_sync(windows[0].win);
    *(int64_t*)windows[0].base = 100;
    MPI_Win_unlock(HOME, windows[0].win);
  } else {
    in_threads(2, wait_or_release);
  }
  close_window(&windows[0]);
  close_window(&windows[1]);
}

int main(int argc, char** argv) {
  static const struct scenario scenarios[] = {
      {"many-windows", many_windows},
      {"windows-made-at-once", windows_made_at_once},
      {"one-channel", one_channel},
      {"a-target-each", a_target_each},
      {"one-waits-another-runs", one_waits_another_runs},
      {NULL, NULL},
  };
  if (setrlimit(RLIMIT_NOFILE, &(struct rlimit){1024, 1024}) != 0) return 2;
  return run_scenarios(argc, argv, scenarios);
}
