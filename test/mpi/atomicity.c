/* Accumulates are atomic by element and ordered by origin, wherever the origin is. */
#include "support/scenario.h"

enum { HOME = 0 };

/* One try: a remote rank that retried could lose to the owner for ever. */
static bool increment_by_swap(const struct window* window, long word) {
  const int64_t guess = fetch_word(window, HOME, word, MPI_NO_OP, 0), next = guess + 1;
  int64_t seen;
  MPI_Compare_and_swap(&next, &guess, &seen, MPI_INT64_T, HOME, word_at(window, HOME, word),
                       window->win);
  MPI_Win_flush(HOME, window->win);
  return seen == guess;
}

/* The owner, its node's other ranks and remote ranks update the same cells. Nobody stops before
 * the slowest has done its rounds, so all paths are in use all the while. */
static void same_cells(void) {
  enum { CELLS = 3000, SINGLES = 20, FINISHED = CELLS };
  static int64_t ones[CELLS];
  for (int i = 0; i < CELLS; i++) ones[i] = 1;
  struct window window = open_window(8 * (CELLS + 1));
  long rounds = 0, swaps = 0;
  MPI_Win_lock_all(0, window.win);
  do {
    MPI_Accumulate(ones, CELLS, MPI_INT64_T, HOME, word_at(&window, HOME, 0), CELLS, MPI_INT64_T,
                   MPI_SUM, window.win);
    for (int i = 0; i < SINGLES; i++) increment_word(&window, HOME, i);
    swaps += increment_by_swap(&window, 0);
    if (++rounds == amount_or(100)) increment_word(&window, HOME, FINISHED);
  } while (fetch_word(&window, HOME, FINISHED, MPI_NO_OP, 0) < ranks);
  MPI_Win_unlock_all(window.win);
  MPI_Allreduce(MPI_IN_PLACE, &rounds, 1, MPI_LONG, MPI_SUM, MPI_COMM_WORLD);
  MPI_Allreduce(MPI_IN_PLACE, &swaps, 1, MPI_LONG, MPI_SUM, MPI_COMM_WORLD);
  settle(&window);
  expect_at_least(swaps, 1, "swaps that matched");
  for (int i = 0; rank == HOME && i < CELLS; i++)
    expect(own_word(&window, i), rounds * (i < SINGLES ? 2 : 1) + (i ? 0 : swaps), "cell %d", i);
  close_window(&window);
}

/* Thousands of fetch-and-adds in one epoch: every ticket is drawn once, in order by origin. */
static void tickets_are_unique(void) {
  const int each = (int)amount_or(5000);
  const int64_t one = 1;
  int64_t *mine = zeroed(each, 8), *all = zeroed((size_t)each * ranks, 8);
  bool* drawn = zeroed((size_t)each * ranks, sizeof *drawn);
  struct window window = open_window(8);
  MPI_Win_lock_all(0, window.win);
  for (int i = 0; i < each; i++)
    MPI_Fetch_and_op(&one, &mine[i], MPI_INT64_T, HOME, window.starts[HOME], MPI_SUM, window.win);
  MPI_Win_unlock_all(window.win);
  for (int i = 1; i < each; i++) expect_at_least(mine[i], mine[i - 1] + 1, "a later ticket");
  MPI_Allgather(mine, each, MPI_INT64_T, all, each, MPI_INT64_T, MPI_COMM_WORLD);
  for (int i = 0; i < each * ranks; i++)
    if (all[i] >= 0 && all[i] < each * ranks) drawn[all[i]] = true;
  for (int i = 0; i < each * ranks; i++) expect(drawn[i], true, "ticket %d is drawn", i);
  close_window(&window);
  free(mine);
  free(all);
  free(drawn);
}

/* Elements wider than a CPU atomic, at an odd offset, are swapped whole, also where a batch ends.
 */
static void wide_elements_never_tear(void) {
  enum { CELLS = 700, ROUNDS = 40, OFFSET = 8 };
  static long double sent[CELLS][2], old[CELLS][2];
  struct window window = open_window(OFFSET + sizeof sent);
  MPI_Datatype type = MPI_C_LONG_DOUBLE_COMPLEX;
  MPI_Win_lock_all(0, window.win);
  for (int round = 1; round <= ROUNDS; round++) {
    for (int i = 0; i < CELLS; i++) sent[i][0] = sent[i][1] = round * ranks + rank;
    MPI_Get_accumulate(sent, CELLS, type, old, CELLS, type, HOME, window.starts[HOME] + OFFSET,
                       CELLS, type, MPI_REPLACE, window.win);
    MPI_Win_flush(HOME, window.win);
    for (int i = 0; i < CELLS; i++) expect(old[i][1], old[i][0], "second half of cell %d", i);
  }
  MPI_Win_unlock_all(window.win);
  close_window(&window);
}

/* A short accumulate must not overtake a long one, nor the other way round, with no flush. */
static void long_and_short_stay_in_order(void) {
  enum { CELLS = 60000, LAST = CELLS - 1, ROUNDS = 6 };
  static int64_t values[ROUNDS][CELLS], whole[CELLS];
  int64_t after_long[ROUNDS], three = 3;
  struct window window = open_window(8 * CELLS);
  const MPI_Aint first = window.starts[right], last = word_at(&window, right, LAST);
  for (enum epoch kind = FENCE; kind < EPOCH_KINDS; kind++) {
    begin_ring_epoch(&window, kind);
    for (int round = 0; round < ROUNDS; round++) {
      for (int i = 0; i < CELLS; i++) values[round][i] = 10 * round + kind;
      MPI_Accumulate(values[round], CELLS, MPI_INT64_T, right, first, CELLS, MPI_INT64_T,
                     MPI_REPLACE, window.win);
      MPI_Fetch_and_op(&three, &after_long[round], MPI_INT64_T, right, last, MPI_REPLACE,
                       window.win);
    }
    MPI_Get_accumulate(NULL, 0, MPI_INT64_T, whole, CELLS, MPI_INT64_T, right, first, CELLS,
                       MPI_INT64_T, MPI_NO_OP, window.win);
    increment_word(&window, right, LAST);
    end_ring_epoch(&window, kind);
    for (int round = 0; round < ROUNDS; round++)
      expect(after_long[round], values[round][LAST], "last cell after round %d", round);
    expect(whole[0], values[ROUNDS - 1][0], "first cell read");
    expect(whole[LAST], 3, "last cell read");
    expect(own_word(&window, LAST), 4, "last cell");
  }
  close_window(&window);
}

/* Accumulates so long that a neighbour may hand them over outside batches. One replaces every cell
 * right after a short one that it must not overtake. Then all ranks add to the same cells at once.
 */
static void long_ones_from_all_sides(void) {
  enum { CELLS = 300001, ROUNDS = 30 };
  static int64_t ones[CELLS];
  for (int i = 0; i < CELLS; i++) ones[i] = 1;
  struct window window = open_window(8 * CELLS);
  const MPI_Aint first = window.starts[HOME];
  MPI_Win_lock_all(0, window.win);
  for (int round = 0; rank == HOME + 1 && round < ROUNDS; round++) {
    if (round % 3 == 2) increment_word(&window, HOME, 0);
    MPI_Accumulate(ones, CELLS, MPI_INT64_T, HOME, first, CELLS, MPI_INT64_T, MPI_REPLACE,
                   window.win);
    expect(fetch_word(&window, HOME, 0, MPI_NO_OP, 0), 1, "the cell after round %d", round);
  }
  MPI_Barrier(MPI_COMM_WORLD);
  for (int round = 0; round < ROUNDS; round++) {
    MPI_Accumulate(ones, CELLS, MPI_INT64_T, HOME, first, CELLS, MPI_INT64_T, MPI_SUM, window.win);
    MPI_Win_flush(HOME, window.win);
  }
  MPI_Win_unlock_all(window.win);
  settle(&window);
  for (int i = 0; rank == HOME && i < CELLS; i++)
    expect(own_word(&window, i), 1 + ROUNDS * ranks, "cell %d", i);
  close_window(&window);
}

int main(int argc, char** argv) {
  static const struct scenario scenarios[] = {
      {"same-cells", same_cells},
      {"tickets-are-unique", tickets_are_unique},
      {"wide-elements-never-tear", wide_elements_never_tear},
      {"long-and-short-stay-in-order", long_and_short_stay_in_order},
      {"long-ones-from-all-sides", long_ones_from_all_sides},
      {NULL, NULL},
  };
  return run_scenarios(argc, argv, scenarios);
}
