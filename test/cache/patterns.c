/* What the read cache learns, in round trips and lines. The window's hint turns it on. */
#include "../mpi/support/observe.h"
#include "../mpi/support/scenario.h"

enum { WORDS = 1 << 17, LINES = WORDS / 512 };

static struct window window;
static long long trips_before, lines_before;

static int owner(void) { return ranks - 1; }
static long long trips(void) { return counter("round_trips") - trips_before; }
static long long lines(void) { return counter("cache_lines") - lines_before; }

static void open_table(void) {
  MPI_Info on = info_with("sluice_read_cache", " True ");
  window = open_window_on(MPI_COMM_WORLD, WORDS * sizeof(int64_t), on);
  MPI_Info_free(&on);
  for (long word = 0; word < WORDS; word++) ((int64_t*)window.base)[word] = word;
  MPI_Barrier(MPI_COMM_WORLD);
  trips_before = counter("round_trips");
  lines_before = counter("cache_lines");
}

static void read_word(long word) { expect(get_word(&window, owner(), word), word, "a word"); }

static long random_word(void) {
  static uint64_t state = 1;
  state = state * 6364136223846793005U + 1442695040888963407U;
  return (long)(state >> 33) % WORDS;
}

static void in_lock_all(void (*reads)(void)) {
  open_table();
  MPI_Win_lock_all(0, window.win);
  if (rank == 0) reads();
  MPI_Win_unlock_all(window.win);
  close_window(&window);
}

static void read_at_random(void) {
  for (int i = 0; i < 20000; i++) read_word(random_word());
  expect_at_most(trips(), 4000, "round trips for 20,000 reads");
}

static void read_in_order(void) {
  for (long word = WORDS - 1; word >= 0; word--) read_word(word);
  expect_at_most(trips(), LINES / 2.0, "round trips for a scan");
}

static void read_strided(void) {
  for (long word = 0; word < WORDS; word += 700) read_word(word);
  expect_at_most(trips(), WORDS / 700.0 / 3, "round trips for a stride");
}

/* MPI_Win_sync is news, so no line can ever hit. Then the pattern changes. */
static void read_cold(void) {
  for (int i = 0; i < 1000; i++) {
    read_word(random_word());
    MPI_Win_sync(window.win);
  }
  expect(trips(), 1000, "round trips for 1,000 reads");
  expect_at_most(lines(), 50, "lines that never hit");
  for (int i = 0; i < 5000; i++) read_word(random_word() % 4096);
  expect_at_most(trips(), 1500, "round trips once reads repeat");
}

/* Gets that share one flush stay in one round trip. */
static void read_in_bulk(void) {
  static int64_t values[2000];
  for (int i = 0; i < 2000; i++) {
    MPI_Get(&values[i], 1, MPI_INT64_T, owner(), word_at(&window, owner(), i * 7919L % WORDS), 1,
            MPI_INT64_T, window.win);
  }
  MPI_Win_flush(owner(), window.win);
  for (int i = 0; i < 2000; i++) expect(values[i], i * 7919L % WORDS, "a word");
  expect_at_most(trips(), 1, "round trips");
}

/* The test's cache holds 15 lines. */
static void read_beyond_capacity(void) {
  for (int i = 0; i < 3000; i++) read_word(random_word());
  expect_at_most(lines(), 300, "lines fetched into a small cache");
}

static void at_random(void) { in_lock_all(read_at_random); }
static void in_order(void) { in_lock_all(read_in_order); }
static void strided(void) { in_lock_all(read_strided); }
static void cold(void) { in_lock_all(read_cold); }
static void in_bulk(void) { in_lock_all(read_in_bulk); }
static void beyond_capacity(void) { in_lock_all(read_beyond_capacity); }

/* As coarray libraries read. */
static void lock_for_each(void) {
  open_table();
  for (long word = 0; rank == 0 && word < 20000; word++) {
    int64_t value = -1;
    MPI_Win_lock(MPI_LOCK_SHARED, owner(), 0, window.win);
    MPI_Get(&value, 1, MPI_INT64_T, owner(), word_at(&window, owner(), word), 1, MPI_INT64_T,
            window.win);
    MPI_Win_unlock(owner(), window.win);
    expect(value, word, "a word");
  }
  expect_at_most(trips(), 1000, "round trips for 20,000 epochs");
  close_window(&window);
}

int main(int argc, char** argv) {
  static const struct scenario table[] = {{"at-random", at_random},
                                          {"in-order", in_order},
                                          {"strided", strided},
                                          {"cold", cold},
                                          {"in-bulk", in_bulk},
                                          {"beyond-capacity", beyond_capacity},
                                          {"lock-for-each", lock_for_each},
                                          {NULL, NULL}};
  return run_scenarios(argc, argv, table);
}
