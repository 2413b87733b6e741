/* Memory stays bounded however much a program issues, and however many windows it makes. */
#include <limits.h>
#include <malloc.h>
#include <pthread.h>
#include <signal.h>
#include <sys/mman.h>

#include <unistd.h>

#include "support/observe.h"
#include "support/scenario.h"

/* Room for buffers that the first tenth happened not to need. */
enum { CELLS = 64, SLACK_KIB = 8 * 1024, HOME = 0 };

static _Atomic long issued;

static long peak_kib(void) { return (long)status_field("/proc/self/status", "VmHWM", 10); }

static void flood(const struct window* window, long calls) {
  for (long i = 0; i < calls; i++) {
    increment_word(window, right, i % CELLS);
    if (i % 1024 == 0) issued++;
  }
}

static void expect_sum(const struct window* window, long calls) {
  int64_t sum = 0;
  for (int i = 0; i < CELLS; i++) sum += own_word(window, i);
  expect(sum, calls, "accumulates applied");
}

static void unflushed_each_way(void) {
  const long calls = amount_or(20000000);
  struct window window = open_window(8 * CELLS);
  begin_ring_epoch(&window, LOCK_ALL);
  flood(&window, calls / 10);
  const long after_a_tenth = peak_kib();
  flood(&window, calls - calls / 10);
  end_ring_epoch(&window, LOCK_ALL);
  expect_at_most(peak_kib() - after_a_tenth, SLACK_KIB, "growth in KiB");
  expect_sum(&window, calls);
  close_window(&window);
}

/* Continues the target once the origin has stopped issuing, because it waits or has finished. */
static void* continue_target(void* target) {
  for (long seen = -1; seen != issued;) {
    seen = issued;
    pause_ms(300);
  }
  kill(*(pid_t*)target, SIGCONT);
  return NULL;
}

/* Both ranks must see the same process ids, as the test hosts do. */
static void stopped_target(void) {
  const long calls = amount_or(20000000);
  struct window window = open_window(8 * CELLS);
  pid_t target = getpid();
  begin_ring_epoch(&window, LOCK_ALL);
  if (rank == 0) flood(&window, calls / 10);
  MPI_Barrier(MPI_COMM_WORLD);
  MPI_Bcast(&target, 1, MPI_INT, 1, MPI_COMM_WORLD);
  if (rank == 0) {
    const long after_a_tenth = peak_kib();
    kill(target, SIGSTOP);
    while (!is_stopped(target)) pause_ms(1);
    pthread_t watcher;
    pthread_create(&watcher, NULL, continue_target, &target);
    flood(&window, calls - calls / 10);
    expect(is_stopped(target), false, "the flood ended while its target was stopped");
    pthread_join(watcher, NULL);
    expect_at_most(peak_kib() - after_a_tenth, SLACK_KIB, "growth in KiB");
  }
  end_ring_epoch(&window, LOCK_ALL);
  expect_sum(&window, rank == 1 ? calls : 0);
  close_window(&window);
}

/* Everyone writes to and fetches from everyone, on several windows. The amount is the budget. */
static void within_the_budget(void) {
  enum { WINDOWS = 6, WORDS = 4000, ROUNDS = 3 };
  static int64_t ones[WORDS];
  for (int i = 0; i < WORDS; i++) ones[i] = 1;
  int64_t(*fetched)[WORDS] = zeroed(WINDOWS * ranks, sizeof *fetched);
  struct window windows[WINDOWS];
  for (int w = 0; w < WINDOWS; w++) windows[w] = open_window(sizeof ones);
  for (int round = 0; round < ROUNDS; round++) {
    for (int w = 0; w < WINDOWS; w++) MPI_Win_lock_all(0, windows[w].win);
    for (int i = 0; i < WINDOWS * ranks; i++) {
      const struct window* window = &windows[i % WINDOWS];
      const int target = i / WINDOWS;
      MPI_Get_accumulate(ones, WORDS, MPI_INT64_T, fetched[i], WORDS, MPI_INT64_T, target,
                         window->starts[target], WORDS, MPI_INT64_T, MPI_SUM, window->win);
    }
    for (int w = 0; w < WINDOWS; w++) MPI_Win_unlock_all(windows[w].win);
    for (int i = 0; i < WINDOWS * ranks; i++)
      expect_at_least(fetched[i][WORDS - 1], round, "word fetched");
  }
  for (int w = 0; w < WINDOWS; w++) {
    settle(&windows[w]);
    for (int i = 0; i < WORDS; i++) expect(own_word(&windows[w], i), ROUNDS * ranks, "word %d", i);
    close_window(&windows[w]);
  }
  expect_at_most(counter("peak_buffer_bytes"), amount_or(64 << 20), "peak_buffer_bytes");
  free(fetched);
}

/* Batches that wait for a lock must not fill the owner's budget, nor starve the lock's holder. */
static void flood_behind_a_lock(void) {
  const long calls = 20000;
  struct window window = open_window(8);
  for (int round = 0; round < 3; round++) {
    MPI_Win_lock(MPI_LOCK_EXCLUSIVE, HOME, 0, window.win);
    for (long i = 0; i < calls; i++) increment_word(&window, HOME, 0);
    expect(fetch_word(&window, HOME, 0, MPI_NO_OP, 0) % calls, 0, "part of another's epoch");
    MPI_Win_unlock(HOME, window.win);
  }
  settle(&window);
  expect(own_word(&window, 0), rank == HOME ? 3 * calls * ranks : 0, "word");
  expect_at_most(counter("peak_buffer_bytes"), amount_or(64 << 20), "peak_buffer_bytes");
  close_window(&window);
}

static void cycle(long count) {
  static int64_t sent[512];
  for (long i = 0; i < count; i++) {
    MPI_Datatype type;
    MPI_Type_vector(2, 1, 2 + (int)(i % 7), MPI_INT64_T, &type);
    MPI_Type_commit(&type);
    struct window window = open_window(2 * sizeof sent);
    begin_ring_epoch(&window, i % EPOCH_KINDS);
    increment_word(&window, right, 0);
    MPI_Put(sent, 2, MPI_INT64_T, right, word_at(&window, right, 1), 1, type, window.win);
    MPI_Put(sent, 512, MPI_INT64_T, right, word_at(&window, right, 512), 512, MPI_INT64_T,
            window.win);
    end_ring_epoch(&window, i % EPOCH_KINDS);
    expect(own_word(&window, 0), 1, "word in cycle %ld", i);
    close_window(&window);
    MPI_Type_free(&type);
  }
}

/* A leak grows in every stretch of cycles; a pool that fills up late grows in only a few. */
static void window_cycles(void) {
  enum { STRETCHES = 5 };
  const long each = amount_or(500) / STRETCHES;
  long least_growth = LONG_MAX;
  cycle(2 * EPOCH_KINDS);
  const long descriptors = open_descriptors(), mapped = mappings(), kib = peak_kib();
  for (int stretch = 0; stretch < STRETCHES; stretch++) {
    const long heap = (long)mallinfo2().uordblks;
    cycle(each);
    const long growth = (long)mallinfo2().uordblks - heap;
    if (growth < least_growth) least_growth = growth;
  }
  expect_at_most(least_growth, 4 * each, "heap bytes lost in a stretch");
  expect_at_most(open_descriptors() - descriptors, 4, "more descriptors");
  expect_at_most(mappings() - mapped, 16, "more mappings");
  expect_at_most(peak_kib() - kib, SLACK_KIB, "growth in KiB");
}

/* UCX notes every munmap of the process, and a job that registers nothing must not keep them. */
static void unmapped_pages(void) {
  enum { ROUNDS = 20, PAGES = 10000 };
  cycle(1);
  const long kib = peak_kib();
  for (int round = 0; round < ROUNDS; round++) {
    struct window window = open_window(8);
    for (int i = 0; i < PAGES; i++) {
      void* page = mmap(NULL, 1, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
      expect(munmap(page, 1), 0, "munmap");
    }
    close_window(&window);
  }
  expect_at_most(peak_kib() - kib, SLACK_KIB, "growth in KiB");
}

int main(int argc, char** argv) {
  static const struct scenario scenarios[] = {
      {"unflushed-each-way", unflushed_each_way},
      {"stopped-target", stopped_target},
      {"within-the-budget", within_the_budget},
      {"flood-behind-a-lock", flood_behind_a_lock},
      {"window-cycles", window_cycles},
      {"unmapped-pages", unmapped_pages},
      {NULL, NULL},
  };
  return run_scenarios(argc, argv, scenarios);
}
