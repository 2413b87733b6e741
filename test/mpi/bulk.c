/* The paths beside batches: RDMA, long copies and accumulates on a host, and UCP's atomics. */
#include <string.h>

#include "support/observe.h"
#include "support/scenario.h"

enum { WORDS = 40000, HOME = 0 };
static int64_t sent[WORDS], fetched[WORDS];

/* The amount is how many of the four transfers must bypass batches. */
static void large_contiguous_transfers(void) {
  struct window window = open_window(sizeof sent);
  const MPI_Aint start = window.starts[right];
  MPI_Datatype whole, strided;
  MPI_Type_contiguous(WORDS, MPI_INT64_T, &whole);
  MPI_Type_vector(WORDS / 2, 1, 2, MPI_INT64_T, &strided);
  MPI_Type_commit(&whole);
  MPI_Type_commit(&strided);
  const long long operations = counter("rdma_operations"), bytes = counter("rdma_bytes");
  begin_ring_epoch(&window, EXCLUSIVE_LOCK);
  for (int derived = 0; derived < 2; derived++) {
    MPI_Datatype type = derived ? whole : MPI_INT64_T;
    const int count = derived ? 1 : WORDS;
    for (int i = 0; i < WORDS; i++) sent[i] = 2 * i + derived;
    MPI_Put(sent, count, type, right, start, count, type, window.win);
    MPI_Win_flush(right, window.win);
    MPI_Get(fetched, count, type, right, start, count, type, window.win);
    MPI_Win_flush_local(right, window.win);
    expect(memcmp(fetched, sent, sizeof sent) == 0, true, "words fetched match");
  }
  /* None of these qualifies: small, strided, a fetching atomic. */
  MPI_Get(fetched, 8, MPI_INT64_T, right, start, 8, MPI_INT64_T, window.win);
  MPI_Get(fetched + 8, WORDS / 2, MPI_INT64_T, right, start, 1, strided, window.win);
  MPI_Win_flush(right, window.win);
  MPI_Get_accumulate(sent, 1, whole, fetched, 1, whole, right, start, 1, whole, MPI_REPLACE,
                     window.win);
  end_ring_epoch(&window, EXCLUSIVE_LOCK);
  expect(memcmp(window.base, sent, sizeof sent) == 0, true, "words in the window match");
  expect(counter("rdma_operations") - operations, amount_or(4), "rdma_operations");
  expect(counter("rdma_bytes") - bytes, amount_or(4) * sizeof sent, "rdma_bytes");
  MPI_Type_free(&whole);
  MPI_Type_free(&strided);
  close_window(&window);
}

/* Every way of ending an epoch must cover a large put, a large get and a batch beside them. */
static void epochs_cover_both_paths(void) {
  struct window window = open_window(8 * (2 * WORDS + 1));
  int64_t* own = window.base;
  for (int round = 1; round <= 2 * EPOCH_KINDS; round++) {
    for (int i = 0; i < WORDS; i++) sent[i] = own[WORDS + i] = round * WORDS + i;
    begin_ring_epoch(&window, round % EPOCH_KINDS);
    MPI_Put(sent, WORDS, MPI_INT64_T, right, word_at(&window, right, 0), WORDS, MPI_INT64_T,
            window.win);
    increment_word(&window, right, 2 * WORDS);
    MPI_Get(fetched, WORDS, MPI_INT64_T, right, word_at(&window, right, WORDS), WORDS, MPI_INT64_T,
            window.win);
    end_ring_epoch(&window, round % EPOCH_KINDS);
    expect(own[WORDS - 1], sent[WORDS - 1], "last word put in round %d", round);
    expect(memcmp(own, sent, sizeof sent) == 0, true, "words put in round %d match", round);
    expect(memcmp(fetched, sent, sizeof sent) == 0, true, "words got in round %d match", round);
    expect(own[2 * WORDS], round, "word beside them");
  }
  close_window(&window);
}

/* A transfer must neither start before its lock is granted nor outlast the unlock. */
static void transfers_respect_locks(void) {
  struct window window = open_window(sizeof sent);
  for (int round = 1; round <= 10; round++) {
    for (int i = 0; i < WORDS; i++) sent[i] = round * ranks + rank;
    MPI_Win_lock(MPI_LOCK_EXCLUSIVE, HOME, 0, window.win);
    MPI_Put(sent, WORDS, MPI_INT64_T, HOME, window.starts[HOME], WORDS, MPI_INT64_T, window.win);
    MPI_Win_unlock(HOME, window.win);
    MPI_Win_lock(MPI_LOCK_SHARED, HOME, 0, window.win);
    MPI_Get(fetched, WORDS, MPI_INT64_T, HOME, window.starts[HOME], WORDS, MPI_INT64_T, window.win);
    MPI_Win_unlock(HOME, window.win);
    expect(memcmp(fetched, fetched + 1, sizeof fetched - 8) == 0, true, "words of one read match");
  }
  close_window(&window);
}

/* Copies of many lengths and alignments. The amount is the number of rounds. */
static void stream_to_a_waiting_target(void) {
  enum { FEWEST = 8000 };
  struct window window = open_window(sizeof sent);
  if (rank == 1) {
    MPI_Win_lock(MPI_LOCK_SHARED, HOME, 0, window.win);
    for (int round = 0; round < amount_or(4); round++) {
      const int words = FEWEST + round * 7919 % (WORDS - FEWEST);
      const MPI_Aint at = word_at(&window, HOME, WORDS - words);
      for (int i = 0; i < words; i++) sent[i] = round * WORDS + i;
      MPI_Put(sent, words, MPI_INT64_T, HOME, at, words, MPI_INT64_T, window.win);
      MPI_Win_flush(HOME, window.win);
      MPI_Get(fetched, words, MPI_INT64_T, HOME, at, words, MPI_INT64_T, window.win);
      MPI_Win_flush(HOME, window.win);
      expect(memcmp(fetched, sent, words * sizeof *sent) == 0, true, "round %d matches", round);
    }
    MPI_Win_unlock(HOME, window.win);
  }
  settle(&window);
  close_window(&window);
}

/* All ranks, the owner too, update a 64-bit and two 32-bit cells under acc_single_intrinsic. */
static void intrinsic_atomics(void) {
  enum { ROUNDS = 50, SUM = 0, NARROW = 8, SWAPPED = 12 };
  MPI_Info info = info_with("acc_single_intrinsic", "true");
  struct window window = open_window_on(MPI_COMM_WORLD, 16, info);
  MPI_Info_free(&info);
  const MPI_Aint start = window.starts[HOME];
  const long long before = counter("rdma_operations");
  const int32_t minus_one = -1;
  int64_t previous = -1;
  MPI_Win_lock_all(0, window.win);
  for (int round = 0; round < ROUNDS; round++) {
    increment_word(&window, HOME, SUM);
    MPI_Accumulate(&minus_one, 1, MPI_INT32_T, HOME, start + NARROW, 1, MPI_INT32_T, MPI_SUM,
                   window.win);
    const int64_t ticket = fetch_word(&window, HOME, SUM, MPI_SUM, 1);
    expect_at_least(ticket, previous + 2, "ticket after an accumulate");
    previous = ticket;
    for (int32_t guess = -1, seen = 0; seen != guess;) {
      guess = seen;
      const int32_t next = guess + 1;
      MPI_Compare_and_swap(&next, &guess, &seen, MPI_INT32_T, HOME, start + SWAPPED, window.win);
      MPI_Win_flush(HOME, window.win);
    }
  }
  MPI_Win_unlock_all(window.win);
  settle(&window);
  /* Only UCX has native atomics. */
  if (strcmp(hint(window.win, "sluice_transport"), "ucx") == 0) {
    expect_at_least(counter("rdma_operations") - before, 4 * ROUNDS, "rdma_operations");
  }
  if (rank == HOME) {
    expect(own_word(&window, SUM), 2 * ROUNDS * ranks, "64-bit sum");
    expect(*(int32_t*)((char*)window.base + NARROW), -ROUNDS * ranks, "32-bit sum");
    expect(*(int32_t*)((char*)window.base + SWAPPED), ROUNDS * ranks, "32-bit swaps");
  }
  close_window(&window);
}

int main(int argc, char** argv) {
  static const struct scenario scenarios[] = {
      {"large-contiguous-transfers", large_contiguous_transfers},
      {"epochs-cover-both-paths", epochs_cover_both_paths},
      {"transfers-respect-locks", transfers_respect_locks},
      {"stream-to-a-waiting-target", stream_to_a_waiting_target},
      {"intrinsic-atomics", intrinsic_atomics},
      {NULL, NULL},
  };
  return run_scenarios(argc, argv, scenarios);
}
