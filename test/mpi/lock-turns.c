/* Locks in a consistent order form no cycle with lock_all, and every waiter gets its turn. A waiter
 * that starves, like a cycle, meets the test's time limit. */
#include "support/observe.h"
#include "support/scenario.h"

/* The last rank holds lock_all and reads all words, while the first writes them under exclusive
 * locks that it takes in one order. */
static void beside_ordered_locks(int first, int step) {
  struct window window = open_window(8);
  if (rank == ranks - 1) MPI_Win_lock_all(0, window.win);
  MPI_Barrier(MPI_COMM_WORLD);
  if (rank == ranks - 1) {
    pause_ms(50);
    for (int target = 0; target < ranks; target++) {
      expect(get_word(&window, target, 0), 0, "word of rank %d under lock_all", target);
    }
    MPI_Win_unlock_all(window.win);
  } else if (rank == 0) {
    for (int i = 0; i < ranks; i++) {
      MPI_Win_lock(MPI_LOCK_EXCLUSIVE, first + i * step, 0, window.win);
      put_word(&window, first + i * step, 0, 5);
    }
    for (int target = 0; target < ranks; target++) MPI_Win_unlock(target, window.win);
  }
  settle(&window);
  expect(own_word(&window, 0), 5, "own word");
  close_window(&window);
}

static void ascending(void) { beside_ordered_locks(0, 1); }
static void descending(void) { beside_ordered_locks(ranks - 1, -1); }

static void begin(const struct window* window, enum epoch kind, int target) {
  if (kind == LOCK_ALL) {
    MPI_Win_lock_all(0, window->win);
  } else {
    MPI_Win_lock(kind == SHARED_LOCK ? MPI_LOCK_SHARED : MPI_LOCK_EXCLUSIVE, target, 0,
                 window->win);
  }
}

static void end(const struct window* window, enum epoch kind, int target) {
  kind == LOCK_ALL ? MPI_Win_unlock_all(window->win) : MPI_Win_unlock(target, window->win);
}

/* Ranks from 1 on poll a flag in epochs that overlap in time. Only rank 0's epoch can set it. */
static void among_pollers(enum epoch pollers, enum epoch setter) {
  enum { HOLD_MS = 40 };
  struct window window = open_window(8);
  if (rank == 0) {
    pause_ms(2 * HOLD_MS);
    begin(&window, setter, 0);
    for (int target = 0; target < (setter == LOCK_ALL ? ranks : 1); target++) {
      put_word(&window, target, 0, 1);
    }
    end(&window, setter, 0);
  } else {
    const int target = pollers == EXCLUSIVE_LOCK ? rank : 0;
    pause_ms(HOLD_MS * (rank - 1) / (ranks - 1));
    int64_t flag = 0;
    while (flag == 0) {
      begin(&window, pollers, target);
      flag = get_word(&window, target, 0);
      pause_ms(HOLD_MS);
      end(&window, pollers, target);
    }
    expect(flag, 1, "flag");
  }
  close_window(&window);
}

static void writer_among_readers(void) { among_pollers(SHARED_LOCK, EXCLUSIVE_LOCK); }
static void writer_among_lock_all(void) { among_pollers(LOCK_ALL, EXCLUSIVE_LOCK); }
static void lock_all_among_writers(void) { among_pollers(EXCLUSIVE_LOCK, LOCK_ALL); }

int main(int argc, char** argv) {
  static const struct scenario scenarios[] = {
      {"ascending", ascending},
      {"descending", descending},
      {"writer-among-readers", writer_among_readers},
      {"writer-among-lock-all", writer_among_lock_all},
      {"lock-all-among-writers", lock_all_among_writers},
      {NULL, NULL},
  };
  return run_scenarios(argc, argv, scenarios);
}
