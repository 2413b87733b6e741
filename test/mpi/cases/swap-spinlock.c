/* MPI_Get_accumulate and MPI_Rget_accumulate with MPI_REPLACE must be atomic swaps: a spinlock
 * built on them must be acquired in the end, and must protect a plain get-then-put counter.
 * Report: open-mpi/ompi#14173. */
#include "../support/check.h"

enum { HOME = 0, ROUNDS = 20 };
enum { MUTEX, COUNTER, WORDS };

static int swap_mutex(int value, int by_request, MPI_Win win) {
  int old = -1;
  if (by_request) {
    MPI_Request request;
    MPI_Rget_accumulate(&value, 1, MPI_INT, &old, 1, MPI_INT, HOME, MUTEX, 1, MPI_INT, MPI_REPLACE,
                        win, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
  } else {
    MPI_Get_accumulate(&value, 1, MPI_INT, &old, 1, MPI_INT, HOME, MUTEX, 1, MPI_INT, MPI_REPLACE,
                       win);
  }
  MPI_Win_flush(HOME, win);
  return old;
}

int main(void) {
  begin_case(MPI_THREAD_SINGLE);
  int words[WORDS] = {0};
  MPI_Win win;
  MPI_Win_create(words, sizeof words, sizeof(int), MPI_INFO_NULL, MPI_COMM_WORLD, &win);

  MPI_Win_lock_all(0, win);
  for (int round = 0; round < ROUNDS; round++) {
    while (swap_mutex(1, round % 2, win) != 0) continue;
    int count;
    MPI_Get(&count, 1, MPI_INT, HOME, COUNTER, 1, MPI_INT, win);
    MPI_Win_flush(HOME, win);
    count++;
    MPI_Put(&count, 1, MPI_INT, HOME, COUNTER, 1, MPI_INT, win);
    MPI_Win_flush(HOME, win);
    expect(swap_mutex(0, round % 2, win), 1, "mutex word at release %d", round);
  }
  MPI_Win_unlock_all(win);
  MPI_Win_free(&win);

  if (rank == HOME) {
    expect(words[COUNTER], ROUNDS * ranks, "counter");
    expect(words[MUTEX], 0, "mutex word at the end");
  }
  return end_case();
}
