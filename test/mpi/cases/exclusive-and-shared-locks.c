/* Exclusive locks, shared locks and MPI_Win_lock_all that compete for one target must all be
 * granted in the end, and no reader may see a writer's epoch half done.
 * Reports: open-mpi/ompi#6931, open-mpi/ompi#6549. */
#include "../support/check.h"

enum { HOME = 0, ROUNDS = 20 };
enum { FIRST, SECOND, WORDS };

/* Raises both words by one, in separately flushed steps. */
static void write_both(MPI_Win win) {
  long value, one = 1;
  MPI_Win_lock(MPI_LOCK_EXCLUSIVE, HOME, 0, win);
  MPI_Get(&value, 1, MPI_LONG, HOME, FIRST, 1, MPI_LONG, win);
  MPI_Win_flush(HOME, win);
  value++;
  MPI_Put(&value, 1, MPI_LONG, HOME, FIRST, 1, MPI_LONG, win);
  MPI_Win_flush(HOME, win);
  MPI_Accumulate(&one, 1, MPI_LONG, HOME, SECOND, 1, MPI_LONG, MPI_SUM, win);
  MPI_Win_unlock(HOME, win);
}

static void read_both(int lock_all, MPI_Win win) {
  long first, second;
  if (lock_all)
    MPI_Win_lock_all(0, win);
  else
    MPI_Win_lock(MPI_LOCK_SHARED, HOME, 0, win);
  MPI_Get(&first, 1, MPI_LONG, HOME, FIRST, 1, MPI_LONG, win);
  MPI_Win_flush(HOME, win);
  MPI_Get(&second, 1, MPI_LONG, HOME, SECOND, 1, MPI_LONG, win);
  if (lock_all)
    MPI_Win_unlock_all(win);
  else
    MPI_Win_unlock(HOME, win);
  expect(second, first, "second word under %s", lock_all ? "lock_all" : "a shared lock");
}

int main(void) {
  begin_case(MPI_THREAD_SINGLE);
  long words[WORDS] = {0};
  MPI_Win win;
  MPI_Win_create(words, sizeof words, sizeof(long), MPI_INFO_NULL, MPI_COMM_WORLD, &win);

  for (int round = 0; round < ROUNDS; round++) {
    MPI_Barrier(MPI_COMM_WORLD);
    if ((rank + round) % 2 == 0) write_both(win);
    read_both(round / 2 % 2, win);
    if ((rank + round) % 2 != 0) write_both(win);
  }
  MPI_Win_free(&win);

  for (int i = 0; rank == HOME && i < WORDS; i++) expect(words[i], ROUNDS * ranks, "word %d", i);
  return end_case();
}
