/* Batching by host, as Sluice's counters show it. Hosts hold equal blocks of ranks. */
#include <signal.h>
#include <unistd.h>

#include "support/observe.h"
#include "support/scenario.h"

enum { CELLS = 16, OPERATIONS = 256, ROUNDS = 4 };
enum { TREE_NEIGHBOURS = 9 }; /* with which a rank agrees on lock_all */

static int per_host(void) {
  MPI_Comm host;
  int count = 0;
  MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &host);
  MPI_Comm_size(host, &count);
  MPI_Comm_free(&host);
  return count;
}

/* Every rank adds to, and draws a ticket from, every cell of every rank in turn. */
static void scatter(const struct window* window, int size, int operations, int64_t* tickets) {
  static const int64_t one = 1;
  for (int i = 0; i < operations * size; i++) {
    increment_word(window, i % size, i / size % CELLS);
    MPI_Fetch_and_op(&one, tickets + i, MPI_INT64_T, i % size, word_at(window, i % size, CELLS),
                     MPI_SUM, window->win);
  }
}

static void expect_rising(const int64_t* tickets, int size, int operations) {
  for (int i = size; i < operations * size; i++)
    expect_at_least(tickets[i], tickets[i - size] + 1, "a later ticket");
}

static void run_rounds(MPI_Comm comm, int operations, bool by_fence) {
  int size = 0;
  MPI_Comm_size(comm, &size);
  int64_t* tickets = zeroed((size_t)operations * size, sizeof *tickets);
  struct window window = open_window_on(comm, (CELLS + 1) * sizeof(int64_t), MPI_INFO_NULL);
  by_fence ? MPI_Win_fence(MPI_MODE_NOPRECEDE, window.win) : MPI_Win_lock_all(0, window.win);
  for (int round = 0; round < ROUNDS; round++) {
    scatter(&window, size, operations, tickets);
    by_fence ? MPI_Win_fence(0, window.win) : MPI_Win_flush_all(window.win);
    expect_rising(tickets, size, operations);
  }
  if (!by_fence) MPI_Win_unlock_all(window.win);
  settle(&window);
  for (int cell = 0; cell < CELLS; cell++)
    expect(own_word(&window, cell), (double)size * ROUNDS * operations / CELLS, "cell %d", cell);
  expect(own_word(&window, CELLS), (long)size * ROUNDS * operations, "tickets drawn");
  close_window(&window);
  free(tickets);
}

/* Needs batches that never age. In a window that they do not map, local peers get batches too. */
static void count(bool by_fence) {
  const int operations = CELLS; /* so that a round fits one batch on any network */
  const int here = per_host(), hosts = ranks / here;
  const long long routed = counter("routed_operations"), batches = counter("batches_sent"),
                  relayed = counter("batches_relayed");
  counter("endpoints");
  run_rounds(MPI_COMM_WORLD, operations, by_fence);
  expect(counter("routed_operations") - routed, 2L * ROUNDS * operations * (ranks - here),
         "routed operations");
  expect(counter("batches_relayed") - relayed, ROUNDS * (hosts - 1), "batches relayed");
  if (flavor == ALLOCATE)
    expect(counter("batches_sent") - batches, ROUNDS * (hosts - 1), "batches");
  expect_at_least(counter("endpoints"), hosts - 1, "endpoints");
  expect_at_most(counter("endpoints"), hosts - 1 + amount_or(TREE_NEIGHBOURS), "endpoints");
}

static void lock_all(void) { count(false); }
static void fence(void) { count(true); }

/* Accumulates on a local peer are batched only in a stream, and keep their order with a fetch. */
static void streams(void) {
  enum { STREAM = 3000, LONE = 100 };
  const int neighbour = rank ^ 1;
  struct window window = open_window(2 * sizeof(int64_t));
  MPI_Win_lock_all(0, window.win);
  const long long before = counter("batches_mapped");
  for (int i = 0; i < LONE; i++) {
    increment_word(&window, neighbour, 0);
    MPI_Win_flush(neighbour, window.win);
  }
  expect(counter("batches_mapped") - before, 0, "batches of lone accumulates");
  for (int i = 0; i < STREAM; i++) increment_word(&window, neighbour, 0);
  expect(fetch_word(&window, neighbour, 0, MPI_NO_OP, 0), LONE + STREAM, "the sum after a stream");
  expect_at_least(counter("batches_mapped") - before, 1, "batches of a stream");
  expect_at_most(counter("batches_mapped") - before, STREAM / 20.0, "batches of a stream");

  /* The end of a stream lands while its origin makes no call. */
  for (int i = 0; i < STREAM; i++) increment_word(&window, neighbour, 1);
  while (own_word(&window, 1) != STREAM) pause_ms(1);
  MPI_Win_unlock_all(window.win);
  close_window(&window);
}

static void turned_off(void) {
  const long long routed = counter("routed_operations");
  run_rounds(MPI_COMM_WORLD, OPERATIONS, false);
  expect(counter("routed_operations") - routed, 0, "routed operations");
}

/* The first host gives one rank, the second two, and the others all. The ranks are reversed. */
static void unequal(void) {
  const int here = per_host();
  MPI_Comm some;
  const bool in = rank / here > 1 || rank % here <= rank / here;
  MPI_Comm_split(MPI_COMM_WORLD, in ? 0 : MPI_UNDEFINED, -rank, &some);
  if (!in) return;
  const long long routed = counter("routed_operations");
  run_rounds(some, OPERATIONS, false);
  run_rounds(some, OPERATIONS, true);
  expect_at_least(counter("routed_operations") - routed, 4L * ROUNDS * OPERATIONS,
                  "routed operations");
  MPI_Comm_free(&some);
}

/* Needs batches that never age. */
static void lone_and_long(void) {
  enum { LONG = 4096 };
  static int64_t ones[LONG];
  for (int i = 0; i < LONG; i++) ones[i] = 1;
  const int far = (rank + per_host() + 1) % ranks;
  struct window window = open_window(sizeof ones);
  const MPI_Aint at = word_at(&window, far, 0);
  MPI_Win_lock_all(0, window.win);
  const long long routed = counter("routed_operations");
  expect(fetch_word(&window, far, 0, MPI_SUM, 1), 0, "a lone fetch");
  increment_word(&window, far, 0);
  MPI_Win_flush_all(window.win);
  MPI_Accumulate(ones, LONG, MPI_INT64_T, far, at, LONG, MPI_INT64_T, MPI_SUM, window.win);
  expect(fetch_word(&window, far, 0, MPI_REPLACE, 7), 3, "a fetch behind a long accumulate");
  expect(counter("routed_operations") - routed, 0, "routed operations");

  /* Behind a routed atomic, a long one must follow it. */
  const int64_t ten = 10;
  MPI_Accumulate(&ten, 1, MPI_INT64_T, far, at, 1, MPI_INT64_T, MPI_REPLACE, window.win);
  MPI_Accumulate(ones, LONG, MPI_INT64_T, far, at, LONG, MPI_INT64_T, MPI_SUM, window.win);
  MPI_Win_unlock_all(window.win);
  expect(counter("routed_operations") - routed, 2, "routed operations");
  settle(&window);
  expect(own_word(&window, 0), 11, "the first word");
  expect(own_word(&window, LONG - 1), 2, "the last word");
  close_window(&window);
}

static void send_two(const struct window* window, int target) {
  const long long routed = counter("routed_operations");
  increment_word(window, target, 0);
  increment_word(window, target, 0);
  MPI_Win_flush(target, window->win);
  expect(counter("routed_operations") - routed, 2, "routed operations");
}

/* Rank 0's partner and its target both sleep outside MPI until rank 0 has finished. */
static void sleeping_partner(void) {
  const int partner = per_host(), target = partner + 1;
  struct window window = open_window(sizeof(int64_t));
  MPI_Win_lock_all(0, window.win);
  sigset_t wake;
  sigemptyset(&wake);
  sigaddset(&wake, SIGURG);
  pthread_sigmask(SIG_BLOCK, &wake, NULL);
  int* pids = zeroed(ranks, sizeof *pids);
  MPI_Allgather(&(int){getpid()}, 1, MPI_INT, pids, 1, MPI_INT, MPI_COMM_WORLD);
  if (rank == 0) {
    send_two(&window, target);
    tgkill(pids[partner], pids[partner], SIGURG);
    tgkill(pids[target], pids[target], SIGURG);
  } else if (rank == partner || rank == target) {
    while (sigwaitinfo(&wake, NULL) != SIGURG) continue;
  }
  if (rank == target) expect(own_word(&window, 0), 2, "the word, on waking");
  MPI_Win_unlock_all(window.win);
  close_window(&window);
  free(pids);
}

/* The partner goes on to free the window, and must still serve the two that use it. */
static void leaving_partner(void) {
  const int target = per_host() + 1;
  struct window window = open_window(sizeof(int64_t));
  if (rank == 0) {
    MPI_Win_lock_all(0, window.win);
    pause_ms(100);
    send_two(&window, target);
    expect(get_word(&window, target, 0), 2, "the word");
    MPI_Win_unlock_all(window.win);
  }
  close_window(&window);
}

int main(int argc, char** argv) {
  static const struct scenario scenarios[] = {
      {"lock-all", lock_all},
      {"fence", fence},
      {"turned-off", turned_off},
      {"streams", streams},
      {"unequal", unequal},
      {"lone-and-long", lone_and_long},
      {"sleeping-partner", sleeping_partner},
      {"leaving-partner", leaving_partner},
      {NULL, NULL},
  };
  return run_scenarios(argc, argv, scenarios);
}
