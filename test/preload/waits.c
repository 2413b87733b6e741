/* Windows beside the MPI's own waits, tests and nonblocking collectives. */
#include "../mpi/support/observe.h"
#include "../mpi/support/scenario.h"

enum { WAYS_TO_TEST = 5 };

static bool is_done(int way, MPI_Request* request) {
  int done = 0, index = 0;
  MPI_Status status;
  if (way == 0) MPI_Test(request, &done, &status);
  if (way == 1) MPI_Testall(1, request, &done, &status);
  if (way == 2) MPI_Testany(1, request, &index, &done, &status);
  if (way == 3) MPI_Testsome(1, request, &done, &index, &status);
  if (way == 4) MPI_Request_get_status(*request, &done, &status);
  return done;
}

/* Polls that find nothing are thinned out after a while, but never while a request is pending. */
static void test_after_flush(void) {
  enum { IDLE_POLLS = 10000 };
  struct window window = open_window(sizeof(int64_t));
  MPI_Win_lock_all(0, window.win);
  for (int round = 0; rank == 0 && round < 2 * WAYS_TO_TEST; round++) {
    const int64_t one = 1;
    int64_t seen = -1;
    int tests = 1;
    MPI_Request request;
    for (int found = 0, polls = 0; polls < IDLE_POLLS + round; polls++)
      MPI_Iprobe(MPI_ANY_SOURCE, 0, MPI_COMM_WORLD, &found, MPI_STATUS_IGNORE);
    MPI_Rget_accumulate(&one, 1, MPI_INT64_T, &seen, 1, MPI_INT64_T, left,
                        word_at(&window, left, 0), 1, MPI_INT64_T, MPI_SUM, window.win, &request);
    if (round % 2) pause_ms(5);
    MPI_Win_flush(left, window.win);
    while (!is_done(round % WAYS_TO_TEST, &request)) tests++;
    MPI_Wait(&request, MPI_STATUS_IGNORE); /* NOLINT(clang-analyzer-optin.mpi.MPI-Checker) */
    expect_at_most(tests, 2, "the number of tests after a flush");
    expect(seen, round, "what was fetched");
  }
  MPI_Win_unlock_all(window.win);
  close_window(&window);
}

/* A request that ends while its rank is in another of the MPI's calls. */
static void request_ends_in_barrier(void) {
  struct window window = open_window(sizeof(int64_t));
  const int64_t one = 1;
  MPI_Win_lock_all(0, window.win);
  for (int round = 0; round < 20; round++) {
    int64_t seen = -1;
    MPI_Request request;
    MPI_Rget_accumulate(&one, 1, MPI_INT64_T, &seen, 1, MPI_INT64_T, right,
                        word_at(&window, right, 0), 1, MPI_INT64_T, MPI_SUM, window.win, &request);
    if (rank == round % ranks) pause_ms(2);
    MPI_Barrier(MPI_COMM_WORLD);
    MPI_Wait(&request, MPI_STATUS_IGNORE); /* NOLINT(clang-analyzer-optin.mpi.MPI-Checker) */
    expect(seen, round, "what was fetched");
  }
  MPI_Win_unlock_all(window.win);
  close_window(&window);
}

/* Rank 0 begins the collectives before a window's whole life, and the others only after it. */
static void collectives_pending(void) {
  MPI_Comm other;
  MPI_Request requests[2];
  MPI_Status statuses[2];
  int sum = 1;
  MPI_Comm_dup(MPI_COMM_WORLD, &other);
  for (int turn = 0; turn < 2; turn++) {
    if ((rank == 0) == (turn == 0)) {
      MPI_Ibarrier(other, requests);
      MPI_Iallreduce(MPI_IN_PLACE, &sum, 1, MPI_INT, MPI_SUM, other, requests + 1);
    }
    if (turn > 0) break;
    struct window window = open_window(sizeof(int64_t));
    for (enum epoch kind = FENCE; kind < EPOCH_KINDS; kind++) {
      begin_ring_epoch(&window, kind);
      increment_word(&window, right, 0);
      end_ring_epoch(&window, kind);
    }
    expect(own_word(&window, 0), EPOCH_KINDS, "the word");
    close_window(&window);
  }
  MPI_Waitall(2, requests, statuses);
  expect(sum, ranks, "the reduction");
  MPI_Comm_free(&other);
}

/* The others fence only once rank 0's share of a broadcast has reached them, so its fence must
 * drive that. */
static void fence_drives_collective(void) {
  enum { WORDS = 1 << 18 };
  struct window window = open_window(sizeof(int64_t));
  int* words = zeroed(WORDS, sizeof *words);
  MPI_Request request;
  words[WORDS - 1] = rank == 0;
  MPI_Ibcast(words, WORDS, MPI_INT, 0, MPI_COMM_WORLD, &request);
  if (rank > 0) MPI_Wait(&request, MPI_STATUS_IGNORE);
  MPI_Win_fence(0, window.win);
  MPI_Win_fence(MPI_MODE_NOSUCCEED, window.win);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
  expect(words[WORDS - 1], 1, "the last word of the broadcast");
  free(words);
  close_window(&window);
}

/* How many of rank 0's fetches rank 1 has applied itself while it waited in a blocking call. */
static long long applied_while_blocked(const struct window* window, bool in_barrier) {
  enum { FETCHES = 100 };
  const long long before = counter("assist_batches");
  MPI_Barrier(MPI_COMM_WORLD);
  for (int i = 0; rank == 0 && i < FETCHES; i++) fetch_word(window, 1, 0, MPI_SUM, 1);
  if (in_barrier) MPI_Barrier(MPI_COMM_WORLD);
  if (!in_barrier && rank == 0) MPI_Send(NULL, 0, MPI_BYTE, 1, 0, MPI_COMM_WORLD);
  if (!in_barrier && rank == 1)
    MPI_Recv(NULL, 0, MPI_BYTE, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  long long applied = FETCHES - (counter("assist_batches") - before);
  MPI_Bcast(&applied, 1, MPI_LONG_LONG, 1, MPI_COMM_WORLD);
  return applied;
}

/* On a busy machine the assist thread may rightly take whole rounds, so the best one counts. It may
 * take all from an Open MPI that yields its CPU, so there the job goes without that thread. */
static void answers_while_blocked(void) {
  enum { ROUNDS = 50, ENOUGH = 10 };
#ifdef OPEN_MPI
  setenv("SLUICE_PROGRESS_THREAD", "false", 1);
#endif
  struct window window = open_window(sizeof(int64_t));
  MPI_Win_lock_all(0, window.win);
  for (int in_barrier = 0; in_barrier < 2; in_barrier++) {
    long long applied = 0;
    for (int round = 0; round < ROUNDS && applied < ENOUGH; round++)
      applied = applied_while_blocked(&window, in_barrier);
    expect_at_least(applied, ENOUGH, "the number of fetches that the waiting thread served");
  }
  MPI_Win_unlock_all(window.win);
  close_window(&window);
}

int main(int argc, char** argv) {
  static const struct scenario scenarios[] = {
      {"test-after-flush", test_after_flush},
      {"request-ends-in-barrier", request_ends_in_barrier},
      {"collectives-pending", collectives_pending},
      {"fence-drives-collective", fence_drives_collective},
      {"answers-while-blocked", answers_while_blocked},
      {NULL, NULL},
  };
  return run_scenarios(argc, argv, scenarios);
}
