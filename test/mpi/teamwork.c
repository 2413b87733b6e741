/* Long operations on a neighbour's mapped memory, of which a waiting target does a part. */
#include <stdatomic.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

#include "support/observe.h"
#include "support/scenario.h"

enum { WORDS = 300001, TARGET = 0, ORIGIN = 1, LEAST_PIECE = 4096 };
static int64_t sent[WORDS], fetched[WORDS];

/* These two stand in for the C library's, to count the pieces that this rank does for another. */
static atomic_long pieces;

static ssize_t count_piece(long call, pid_t pid, const struct iovec* here, unsigned long here_count,
                           const struct iovec* there, unsigned long there_count,
                           unsigned long flags) {
  const ssize_t moved = syscall(call, pid, here, here_count, there, there_count, flags);
  pieces += moved >= LEAST_PIECE;
  return moved;
}

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name) */
ssize_t process_vm_readv(pid_t pid, const struct iovec* here, unsigned long here_count,
                         const struct iovec* there, unsigned long there_count,
                         unsigned long flags) {
  return count_piece(SYS_process_vm_readv, pid, here, here_count, there, there_count, flags);
}

ssize_t process_vm_writev(pid_t pid, const struct iovec* here, unsigned long here_count,
                          const struct iovec* there, unsigned long there_count,
                          unsigned long flags) {
  return count_piece(SYS_process_vm_writev, pid, here, here_count, there, there_count, flags);
}
/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */

enum kind { PUT, ADD, GET, KINDS };

/* Collective. Returns whether the target, which waits meanwhile, did a part. */
static bool operate(const struct window* window, enum kind kind) {
  const long before = pieces;
  MPI_Barrier(window->comm);
  if (rank == ORIGIN) {
    MPI_Win win = window->win;
    const MPI_Aint at = word_at(window, TARGET, 1);
    if (kind == PUT) MPI_Put(sent, WORDS, MPI_INT64_T, TARGET, at, WORDS, MPI_INT64_T, win);
    if (kind == GET) MPI_Get(fetched, WORDS, MPI_INT64_T, TARGET, at, WORDS, MPI_INT64_T, win);
    if (kind == ADD)
      MPI_Accumulate(sent, WORDS, MPI_INT64_T, TARGET, at, WORDS, MPI_INT64_T, MPI_SUM, win);
    MPI_Win_flush(TARGET, win);
  }
  MPI_Barrier(window->comm);
  bool helped = pieces > before;
  MPI_Bcast(&helped, 1, MPI_C_BOOL, TARGET, window->comm);
  return helped;
}

/* Goes on until the amount of each kind have had help. Where that is zero, none may have any. */
static void a_waiting_target_helps(void) {
  struct window window = open_window(sizeof sent + 2 * sizeof *sent);
  const bool may_be_apart = access("/sys/devices/system/node/node1", F_OK) == 0;
  const long goal = has_one_cpu() || may_be_apart ? 0 : amount_or(0);
  long helped[KINDS] = {0};
  MPI_Win_lock_all(0, window.win);
  for (long round = 0; round < 5 || helped[PUT] < goal || helped[ADD] < goal || helped[GET] < goal;
       round++) {
    for (int i = 0; i < WORDS; i++) sent[i] = round + i;
    for (enum kind kind = PUT; kind < KINDS; kind++) helped[kind] += operate(&window, kind);
    for (int i = 0; rank == ORIGIN && i < WORDS; i++)
      if (fetched[i] != 2 * sent[i]) expect(fetched[i], 2 * sent[i], "word %d", i);
  }
  MPI_Win_unlock_all(window.win);
  settle(&window);
  expect(own_word(&window, 0), 0, "the word before");
  expect(own_word(&window, WORDS + 1), 0, "the word after");
  if (amount_or(0) == 0) expect(helped[PUT] + helped[ADD] + helped[GET], 0, "operations with help");
  close_window(&window);
}

/* The target adds to the same words between its polls, in short runs that it applies alone. */
static void sums_stay_atomic(void) {
  enum { ROUNDS = 200, RUN = 20000, RUNS = WORDS / RUN };
  struct window window = open_window(sizeof sent);
  for (int i = 0; i < WORDS; i++) sent[i] = 1;
  long runs = 0;
  MPI_Request finished;
  MPI_Win_lock_all(0, window.win);
  for (int round = 0; rank == ORIGIN && round < ROUNDS; round++)
    MPI_Accumulate(sent, WORDS, MPI_INT64_T, TARGET, 0, WORDS, MPI_INT64_T, MPI_SUM, window.win);
  MPI_Ibarrier(window.comm, &finished);
  for (int done = 0; !done;) {
    MPI_Test(&finished, &done, MPI_STATUS_IGNORE);
    if (rank != TARGET) continue;
    MPI_Accumulate(sent, RUN, MPI_INT64_T, TARGET, word_at(&window, TARGET, runs++ % RUNS * RUN),
                   RUN, MPI_INT64_T, MPI_SUM, window.win);
  }
  MPI_Win_unlock_all(window.win);
  settle(&window);
  for (int i = 0; rank == TARGET && i < WORDS; i++) {
    const long own = i / RUN < RUNS ? runs / RUNS + (i / RUN < runs % RUNS) : 0;
    expect(own_word(&window, i), ROUNDS + own, "word %d", i);
  }
  close_window(&window);
}

int main(int argc, char** argv) {
  static const struct scenario scenarios[] = {
      {"a-waiting-target-helps", a_waiting_target_helps},
      {"sums-stay-atomic", sums_stay_atomic},
      {NULL, NULL},
  };
  return run_scenarios(argc, argv, scenarios);
}
