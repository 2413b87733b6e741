/* A put that runs past the end of the target window must give MPI_ERR_RMA_RANGE, from the put or
 * the unlock, and must not touch the memory behind the window. Beyond MPI-3.1, which names the
 * class but does not require detection. Report: open-mpi/ompi#6374. */
#include "../support/check.h"

enum { EXPOSED = 4, TOTAL = 8 };

/* Puts two words in an epoch of their own and returns the class of the first error. */
static int put_pair_at(MPI_Aint displacement, MPI_Win win) {
  int pair[2] = {7, 7}, error_class;
  MPI_Win_lock(MPI_LOCK_EXCLUSIVE, right, 0, win);
  int put = MPI_Put(pair, 2, MPI_INT, right, displacement, 2, MPI_INT, win);
  int unlock = MPI_Win_unlock(right, win);
  MPI_Error_class(put != MPI_SUCCESS ? put : unlock, &error_class);
  return error_class;
}

int main(void) {
  begin_case(MPI_THREAD_SINGLE);
  int memory[TOTAL] = {0};
  MPI_Win win;
  MPI_Win_create(memory, EXPOSED * sizeof(int), sizeof(int), MPI_INFO_NULL, MPI_COMM_WORLD, &win);
  MPI_Win_set_errhandler(win, MPI_ERRORS_RETURN);

  expect(put_pair_at(EXPOSED + 1, win), MPI_ERR_RMA_RANGE, "class of a put behind the window");
  expect(put_pair_at(EXPOSED - 1, win), MPI_ERR_RMA_RANGE, "class of a put across its end");
  expect(put_pair_at(EXPOSED - 2, win), MPI_SUCCESS, "class of a put that just fits");
  MPI_Win_free(&win);

  for (int i = 0; i < TOTAL; i++)
    expect(memory[i], i == EXPOSED - 2 || i == EXPOSED - 1 ? 7 : 0, "word %d", i);
  return end_case();
}
