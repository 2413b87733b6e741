/* Waits that last: the list checks what they print. */
#include <pthread.h>
#include <signal.h>
#include <sys/mman.h>
#include <unistd.h>

#include "../mpi/support/observe.h"
#include "../mpi/support/scenario.h"

static struct window open_ledger(MPI_Aint bytes) {
  struct window window = open_window(bytes);
  MPI_Win_set_name(window.win, "ledger");
  return window;
}

/* Each rank holds its own lock and asks for the other's. Only stall_abort ends this. */
static void deadlock(void) {
  struct window window = open_ledger(8);
  MPI_Win_lock(MPI_LOCK_EXCLUSIVE, rank, 0, window.win);
  MPI_Barrier(MPI_COMM_WORLD);
  MPI_Win_lock(MPI_LOCK_EXCLUSIVE, right, 0, window.win);
  put_word(&window, right, 0, 1);
  expect(true, false, "the lock was granted twice");
}

/* Rank 1 keeps its own lock for the amount, in ms, while rank 0 waits to read its word. */
static void outwait(int64_t (*read)(const struct window*)) {
  struct window window = open_ledger(8);
  if (rank == 1) MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 1, 0, window.win);
  MPI_Barrier(MPI_COMM_WORLD);
  if (rank == 0) {
    MPI_Win_lock(MPI_LOCK_SHARED, 1, 0, window.win);
    expect(read(&window), 7, "the word");
  } else if (rank == 1) {
    pause_ms(amount_or(2500));
    *(int64_t*)window.base = 7;
  }
  if (rank <= 1) MPI_Win_unlock(1, window.win);
  close_window(&window);
}

static int64_t read_by_flush(const struct window* window) { return get_word(window, 1, 0); }

static int64_t read_by_request(const struct window* window) {
  int64_t word = -1;
  MPI_Request request;
  MPI_Rget(&word, 1, MPI_INT64_T, 1, word_at(window, 1, 0), 1, MPI_INT64_T, window->win, &request);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
  return word;
}

static void slow_lock(void) { outwait(read_by_flush); }
static void slow_request(void) { outwait(read_by_request); }

/* Rank 0 tests for a complete that does not come. Only stall_abort ends this. */
static void no_complete(void) {
  struct window window = open_ledger(8);
  if (rank != 0) MPI_Barrier(MPI_COMM_WORLD);
  MPI_Win_post(group_of(&window, 1, &right), 0, window.win);
  for (int done = 0; !done;) MPI_Win_test(window.win, &done);
  expect(true, false, "the epoch has ended");
}

/* The last rank is late to a fence, as if it wrote a checkpoint. */
static void late_to_fence(void) {
  struct window window = open_ledger(8);
  begin_ring_epoch(&window, FENCE);
  increment_word(&window, right, 0);
  if (rank == ranks - 1) pause_ms(amount_or(5000));
  end_ring_epoch(&window, FENCE);
  expect(own_word(&window, 0), 1, "the word");
  close_window(&window);
}

/* Rank 1 computes for a while, and then waits for ever with the lock that rank 0's request needs.
 */
static void never_unlocked(void) {
  struct window window = open_ledger(8);
  if (rank == 1) MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 1, 0, window.win);
  MPI_Barrier(MPI_COMM_WORLD);
  if (rank == 1) {
    pause_ms(2500);
    MPI_Barrier(MPI_COMM_WORLD);
  }
  MPI_Win_lock(MPI_LOCK_SHARED, 1, 0, window.win);
  expect(read_by_request(&window), -1, "a word that is still locked");
}

static void* unreadable;

static void stop_here(int signal) {
  (void)signal;
  raise(SIGSTOP);
  // NOLINTNEXTLINE(bugprone-signal-handler): a bare system call
  mprotect(unreadable, 4096, PROT_READ);
}

/* Rank 1 stops under rank 0's atomicity lock, at the first of its operands. Only stall_abort ends
 * this. */
static void stopped_in_accumulate(void) {
  struct window window = open_ledger(512);
  pid_t sleeper = getpid();
  MPI_Bcast(&sleeper, 1, MPI_INT, 1, MPI_COMM_WORLD);
  MPI_Win_lock_all(0, window.win);
  if (rank == 1) {
    signal(SIGSEGV, stop_here);
    unreadable = mmap(NULL, 4096, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    MPI_Accumulate(unreadable, 64, MPI_INT64_T, 0, 0, 64, MPI_INT64_T, MPI_SUM, window.win);
  }
  while (!is_stopped(sleeper)) pause_ms(1);
  fetch_word(&window, 0, 0, MPI_SUM, 1);
  expect(true, false, "the atomic passed a lock that another rank holds");
}

/* Rank 1 asks for more replies than rank 0 has buffers or the network holds, in many windows, and
 * is stopped. Rank 2 must still be answered. */
static void stopped_reader(void) {
  enum { WINDOWS = 16, BYTES = 8 << 20 };
  struct window windows[WINDOWS];
  for (int i = 0; i < WINDOWS; i++) {
    windows[i] = open_ledger(BYTES);
    MPI_Win_lock_all(MPI_MODE_NOCHECK, windows[i].win);
    get_word(&windows[i], 0, 0);
  }
  pid_t pids[3] = {0};
  MPI_Allgather(&(pid_t){getpid()}, 1, MPI_INT, pids, 1, MPI_INT, MPI_COMM_WORLD);
  char* copy = zeroed(WINDOWS, BYTES);
  if (rank == 1) {
    kill(pids[0], SIGSTOP);
    while (!is_stopped(pids[0])) pause_ms(1);
    for (long i = 0; i < WINDOWS; i++)
      MPI_Get(copy + i * BYTES, BYTES / 8, MPI_BYTE, 0, 0, BYTES / 8, MPI_BYTE, windows[i].win);
    raise(SIGSTOP);
  } else if (rank == 2) {
    while (!is_stopped(pids[1])) pause_ms(1);
    kill(pids[0], SIGCONT);
    pause_ms(200);
    MPI_Get(copy, BYTES, MPI_BYTE, 0, 0, BYTES, MPI_BYTE, windows[0].win);
    MPI_Win_flush(0, windows[0].win);
    expect(is_stopped(pids[1]), true, "rank 1 is still stopped");
    kill(pids[1], SIGCONT);
  }
  for (int i = 0; i < WINDOWS; i++) {
    MPI_Win_unlock_all(windows[i].win);
    close_window(&windows[i]);
  }
  free(copy);
}

static void* continue_later(void* pid) {
  pause_ms(amount_or(30) * 1000);
  kill(*(pid_t*)pid, SIGCONT);
  return NULL;
}

/* Rank 0 stops rank 1 for the amount, in seconds, and sends it more than the network can hold. */
static void stopped(void) {
  enum { WORDS = 1 << 16, ROUNDS = 32 };
  static int64_t ones[WORDS];
  for (long word = 0; word < WORDS; word++) ones[word] = 1;
  struct window window = open_ledger(sizeof ones);
  pid_t sleeper = getpid();
  MPI_Bcast(&sleeper, 1, MPI_INT, 1, MPI_COMM_WORLD);
  begin_ring_epoch(&window, LOCK_ALL);
  get_word(&window, right, 0);
  MPI_Barrier(MPI_COMM_WORLD);
  if (rank == 0) {
    const double start = MPI_Wtime();
    pthread_t waker;
    kill(sleeper, SIGSTOP);
    pthread_create(&waker, NULL, continue_later, &sleeper);
    for (int round = 0; round < ROUNDS; round++)
      MPI_Accumulate(ones, WORDS, MPI_INT64_T, 1, word_at(&window, 1, 0), WORDS, MPI_INT64_T,
                     MPI_SUM, window.win);
    MPI_Win_flush(1, window.win);
    expect_at_least(MPI_Wtime() - start, amount_or(30), "seconds until the flush returned");
    pthread_join(waker, NULL);
  }
  end_ring_epoch(&window, LOCK_ALL);
  for (long word = 0; rank == 1 && word < WORDS; word++)
    expect(own_word(&window, word), ROUNDS, "word %ld", word);
  close_window(&window);
}

int main(int argc, char** argv) {
  static const struct scenario scenarios[] = {
      {"deadlock", deadlock},
      {"slow-lock", slow_lock},
      {"slow-request", slow_request},
      {"late-to-fence", late_to_fence},
      {"never-unlocked", never_unlocked},
      {"no-complete", no_complete},
      {"stopped-in-accumulate", stopped_in_accumulate},
      {"stopped-reader", stopped_reader},
      {"stopped", stopped},
      {NULL, NULL},
  };
  return run_scenarios(argc, argv, scenarios);
}
