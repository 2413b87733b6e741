/* A request that only waits holds up no other for ever. If it does, the job meets its time limit.
 * Needs three ranks: 0 holds a lock, 1 waits for it, and 2 must get one before 0 lets go. */
#include <pthread.h>

#include "epochs.h"

enum { HOLDER, WAITER, PASSER };
enum { WAITER_IS_QUEUED_MS = 50 };

static void tell(int peer) { MPI_Send(NULL, 0, MPI_BYTE, peer, 0, MPI_COMM_WORLD); }
static void hear(int peer) {
  MPI_Recv(NULL, 0, MPI_BYTE, peer, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}

/* The holder and the waiter ask for `target`. The holder keeps it until `pass` has returned. */
static void beside_a_waiter(enum epoch held, enum epoch awaited, int target,
                            void (*pass)(const struct window*)) {
  struct window window = open_window(8);
  if (rank == HOLDER) acquire(&window, held, target);
  MPI_Barrier(MPI_COMM_WORLD);
  if (rank == HOLDER) {
    hear(PASSER);
    put_word(&window, target, 0, 5);
    end(&window, held, target);
  } else if (rank == WAITER) {
    expect(read_under(&window, awaited, target), 5, "the word that the holder wrote last");
  } else if (rank == PASSER) {
    pause_ms(WAITER_IS_QUEUED_MS);
    pass(&window);
    tell(HOLDER);
  }
  close_window(&window);
}

/* So many, that a wait for each would outlast the test. */
static void write_often(const struct window* window) {
  for (int round = 1; round <= 300; round++) write_exclusively(window, WAITER, round);
  expect(read_under(window, SHARED_LOCK, WAITER), 300, "the passer's word");
}

static void read_shared(const struct window* window) {
  expect(read_under(window, SHARED_LOCK, HOLDER), 0, "the word under a shared lock");
}

static void read_under_lock_all(const struct window* window) {
  expect(read_under(window, LOCK_ALL, HOLDER), 0, "the word under lock_all");
}

static void writer_above_lock_all(void) {
  beside_a_waiter(EXCLUSIVE_LOCK, LOCK_ALL, HOLDER, write_often);
}
static void writer_below_lock_all(void) {
  beside_a_waiter(EXCLUSIVE_LOCK, LOCK_ALL, PASSER, write_often);
}
static void reader_beside_writer(void) {
  beside_a_waiter(SHARED_LOCK, EXCLUSIVE_LOCK, HOLDER, read_shared);
}
static void lock_all_beside_writer(void) {
  beside_a_waiter(SHARED_LOCK, EXCLUSIVE_LOCK, HOLDER, read_under_lock_all);
  beside_a_waiter(LOCK_ALL, EXCLUSIVE_LOCK, HOLDER, read_under_lock_all);
}

static struct window outer, idle;

static void write_nested_then_read_elsewhere(const struct window* busy) {
  begin(&outer, EXCLUSIVE_LOCK, PASSER);
  write_exclusively(busy, PASSER, 7);
  end(&outer, EXCLUSIVE_LOCK, PASSER);
  expect(read_under(&idle, SHARED_LOCK, PASSER), 0, "own word in the idle window");
}

static void idle_window(void) {
  outer = open_window(8);
  idle = open_window(8);
  beside_a_waiter(EXCLUSIVE_LOCK, LOCK_ALL, HOLDER, write_nested_then_read_elsewhere);
  close_window(&idle);
  close_window(&outer);
}

static void* write_to_waiter(void* window) {
  write_exclusively(window, WAITER, 7);
  return NULL;
}

/* The holder's second lock is taken by another thread. */
static void two_threads(void) {
  struct window window = open_window(8);
  if (rank == HOLDER) acquire(&window, EXCLUSIVE_LOCK, HOLDER);
  MPI_Barrier(MPI_COMM_WORLD);
  if (rank == HOLDER) {
    pthread_t thread;
    pause_ms(WAITER_IS_QUEUED_MS);
    pthread_create(&thread, NULL, write_to_waiter, &window);
    pthread_join(thread, NULL);
    end(&window, EXCLUSIVE_LOCK, HOLDER);
  } else if (rank == WAITER) {
    expect(read_under(&window, LOCK_ALL, WAITER), 7, "the word that the second thread wrote");
  }
  close_window(&window);
}

/* Locks in other windows change nothing. */
static void many_windows(void) {
  enum { OTHERS = 1000 };
  static struct window others[OTHERS];
  for (int i = 0; i < OTHERS; i++) {
    others[i] = open_window_on(MPI_COMM_SELF, 8, MPI_INFO_NULL);
    acquire(&others[i], EXCLUSIVE_LOCK, 0);
  }
  writer_above_lock_all();
  for (int i = 0; i < OTHERS; i++) {
    end(&others[i], EXCLUSIVE_LOCK, 0);
    close_window(&others[i]);
  }
}

/* The list checks the report of a lock that waits for a lock_all, or with the amount 1 the reverse.
 */
static void stalled(void) {
  const bool reverse = amount_or(0);
  const enum epoch held = reverse ? EXCLUSIVE_LOCK : LOCK_ALL;
  struct window window = open_window(8);
  if (rank == HOLDER) acquire(&window, held, HOLDER);
  MPI_Barrier(MPI_COMM_WORLD);
  if (rank == WAITER) {
    expect(read_under(&window, reverse ? LOCK_ALL : EXCLUSIVE_LOCK, WAITER), 0, "own word");
  } else if (rank == HOLDER) {
    pause_ms(2000);
    end(&window, held, HOLDER);
  }
  close_window(&window);
}

int main(int argc, char** argv) {
  static const struct scenario scenarios[] = {
      {"writer-above-lock-all", writer_above_lock_all},
      {"writer-below-lock-all", writer_below_lock_all},
      {"reader-beside-writer", reader_beside_writer},
      {"lock-all-beside-writer", lock_all_beside_writer},
      {"idle-window", idle_window},
      {"two-threads", two_threads},
      {"many-windows", many_windows},
      {"stalled", stalled},
      {NULL, NULL},
  };
  return run_scenarios(argc, argv, scenarios);
}
