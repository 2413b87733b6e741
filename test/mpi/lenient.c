/* Calls that break the standard's letter, but have one plain meaning, and run on osc/ucx. */
#include <math.h>
#include <stddef.h>

#include "support/scenario.h"

static void free_in_lock_all(void) {
  enum { UPDATES = 1000 };
  const int64_t one = 1;
  int64_t cell = 0;
  MPI_Win win;
  MPI_Win_create(&cell, sizeof cell, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &win);
  MPI_Win_lock_all(0, win);
  for (int i = 0; i < UPDATES; i++)
    MPI_Accumulate(&one, 1, MPI_INT64_T, right, 0, 1, MPI_INT64_T, MPI_SUM, win);
  MPI_Win_free(&win);
  expect(cell, UPDATES, "updates that only the free completed");
}

struct mixed {
  char letter;
  double real;
  int whole;
};

static void replace_mixed_struct(void) {
  enum { COUNT = 5000 };
  MPI_Datatype type;
  MPI_Type_create_struct(3, (int[]){1, 1, 1},
                         (MPI_Aint[]){offsetof(struct mixed, letter), offsetof(struct mixed, real),
                                      offsetof(struct mixed, whole)},
                         (MPI_Datatype[]){MPI_CHAR, MPI_DOUBLE, MPI_INT}, &type);
  MPI_Type_commit(&type);
  struct window window = open_window(COUNT * sizeof(struct mixed));
  struct mixed* sent = zeroed(COUNT, sizeof *sent);
  struct mixed* seen = zeroed(COUNT, sizeof *seen);
  for (int i = 0; i < COUNT; i++) sent[i] = (struct mixed){'a', i + 0.5, rank - i};
  const MPI_Aint at = window.starts[right];
  begin_ring_epoch(&window, LOCK_ALL);
  MPI_Accumulate(sent, COUNT, type, right, at, COUNT, type, MPI_REPLACE, window.win);
  MPI_Get_accumulate(NULL, 0, type, seen, COUNT, type, right, at, COUNT, type, MPI_NO_OP,
                     window.win);
  end_ring_epoch(&window, LOCK_ALL);
  const struct mixed* own = window.base;
  for (int i = 0; i < COUNT; i++) {
    expect(own[i].letter == 'a' && own[i].real == i + 0.5 && own[i].whole == left - i, true,
           "struct %d", i);
    expect(seen[i].real == i + 0.5 && seen[i].whole == rank - i, true, "fetched struct %d", i);
    expect(((const char*)&own[i])[1], 0, "the padding of struct %d", i);
  }
  free(seen);
  free(sent);
  close_window(&window);
  MPI_Type_free(&type);
}

static void bytes_and_doubles(void) {
  const double reals[] = {1.5, rank};
  const unsigned char bytes[] = {200, 1};
  struct window window = open_window(32);
  const MPI_Aint at = window.starts[right];
  begin_ring_epoch(&window, LOCK_ALL);
  MPI_Accumulate(reals, sizeof reals, MPI_BYTE, right, at, 2, MPI_DOUBLE, MPI_REPLACE, window.win);
  MPI_Accumulate(bytes, 2, MPI_BYTE, right, at + 16, 1, MPI_DOUBLE, MPI_REPLACE, window.win);
  for (int i = 0; i < 2; i++)
    MPI_Accumulate(bytes, 2, MPI_BYTE, right, at + 24, 2, MPI_BYTE, MPI_SUM, window.win);
  end_ring_epoch(&window, LOCK_ALL);
  expect(((double*)window.base)[0], 1.5, "the first double");
  expect(((double*)window.base)[1], left, "the second double");
  expect(own_word(&window, 2), 200 + 256, "part of a double");
  expect(own_word(&window, 3), 144 + 2 * 256, "sums of bytes, which carry nothing");
  close_window(&window);
}

static double swap_double(const struct window* window, double expected, double next) {
  double seen = -1;
  MPI_Compare_and_swap(&next, &expected, &seen, MPI_DOUBLE, right, window->starts[right],
                       window->win);
  MPI_Win_flush(right, window->win);
  return seen;
}

static void swap_by_bits(void) {
  struct window window = open_window(8);
  begin_ring_epoch(&window, LOCK_ALL);
  swap_double(&window, -0.0, 1);
  expect(swap_double(&window, 0.0, NAN), 0, "minus zero matches no zero");
  expect(isnan(swap_double(&window, NAN, 2.5)) != 0, true, "zero matches");
  expect(swap_double(&window, 0, 0), 2.5, "a NaN matches its own bits");
  end_ring_epoch(&window, LOCK_ALL);
  close_window(&window);
}

static void duplicated_types(void) {
  MPI_Datatype word;
  MPI_Type_dup(MPI_INT64_T, &word);
  MPI_Type_commit(&word);
  struct window window = open_window(8);
  const MPI_Aint at = window.starts[right];
  const int64_t five = 5, ten = 10;
  int64_t seen[] = {-1, 5, -1};
  begin_ring_epoch(&window, LOCK_ALL);
  MPI_Fetch_and_op(&five, &seen[0], word, right, at, MPI_SUM, window.win);
  MPI_Fetch_and_op(&seen[1], &seen[1], word, right, at, MPI_SUM, window.win);
  MPI_Compare_and_swap(&five, &ten, &seen[2], word, right, at, window.win);
  end_ring_epoch(&window, LOCK_ALL);
  for (int i = 0; i < 3; i++) expect(seen[i], 5 * i, "fetch %d", i);
  expect(own_word(&window, 0), 5, "the word");
  close_window(&window);
  MPI_Type_free(&word);
}

int main(int argc, char** argv) {
  static const struct scenario scenarios[] = {
      {"free-in-lock-all", free_in_lock_all},   {"replace-mixed-struct", replace_mixed_struct},
      {"bytes-and-doubles", bytes_and_doubles}, {"swap-by-bits", swap_by_bits},
      {"duplicated-types", duplicated_types},   {NULL, NULL},
  };
  return run_scenarios(argc, argv, scenarios);
}
