/* Locks in a consistent order form no cycle with lock_all, and every waiter gets its turn. A waiter
 * that starves, like a cycle, meets the test's time limit. */
#include "epochs.h"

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

enum { HOLD_MS = 20 };

/* What a poller does besides. */
enum besides { NOTHING, HOLDS_LOCK_ELSEWHERE, ALSO_LOCKS_NEXT_RANK };

static void poll_flag(const struct window* window, enum epoch kind, enum besides besides) {
  const int target = kind == EXCLUSIVE_LOCK ? rank : 0;
  pause_ms(HOLD_MS * (rank - 1) / (ranks - 1));
  int64_t flag = 0;
  while (flag == 0) {
    flag = acquire(window, kind, target);
    pause_ms(HOLD_MS);
    if (besides == ALSO_LOCKS_NEXT_RANK) read_under(window, EXCLUSIVE_LOCK, rank + 1);
    end(window, kind, target);
  }
  expect(flag, 1, "flag");
}

/* Ranks from 1 on poll a flag in epochs that overlap in time. Only rank 0's epoch can set it. */
static void among_pollers(enum epoch pollers, enum epoch setter, enum besides besides) {
  struct window window = open_window(8);
  struct window elsewhere = open_window(8);
  if (besides == HOLDS_LOCK_ELSEWHERE) acquire(&elsewhere, EXCLUSIVE_LOCK, rank);
  if (rank == 0) {
    pause_ms(2L * HOLD_MS);
    begin(&window, setter, 0);
    for (int target = 0; target < (setter == LOCK_ALL ? ranks : 1); target++) {
      put_word(&window, target, 0, 1);
    }
    end(&window, setter, 0);
  } else if (besides != ALSO_LOCKS_NEXT_RANK || (rank % 2 == 1 && rank + 1 < ranks)) {
    poll_flag(&window, pollers, besides);
  }
  if (besides == HOLDS_LOCK_ELSEWHERE) end(&elsewhere, EXCLUSIVE_LOCK, rank);
  close_window(&elsewhere);
  close_window(&window);
}

static void writer_among_readers(void) { among_pollers(SHARED_LOCK, EXCLUSIVE_LOCK, NOTHING); }
static void writer_among_lock_all(void) {
  among_pollers(LOCK_ALL, EXCLUSIVE_LOCK, HOLDS_LOCK_ELSEWHERE);
}
static void lock_all_among_writers(void) {
  among_pollers(EXCLUSIVE_LOCK, LOCK_ALL, HOLDS_LOCK_ELSEWHERE);
}
/* Their epochs overlap from five ranks on. */
static void lock_all_among_nested_writers(void) {
  among_pollers(EXCLUSIVE_LOCK, LOCK_ALL, ALSO_LOCKS_NEXT_RANK);
}

int main(int argc, char** argv) {
  static const struct scenario scenarios[] = {
      {"ascending", ascending},
      {"descending", descending},
      {"writer-among-readers", writer_among_readers},
      {"writer-among-lock-all", writer_among_lock_all},
      {"lock-all-among-writers", lock_all_among_writers},
      {"lock-all-among-nested-writers", lock_all_among_nested_writers},
      {NULL, NULL},
  };
  return run_scenarios(argc, argv, scenarios);
}
