/* Calls made outside the epoch they need must return MPI_ERR_RMA_SYNC, change nothing, and leave
 * the window usable. Beyond MPI-3.1, which names the class but does not require detection or
 * recovery. Report: tactcomplabs/circustent#8. */
#include "../support/check.h"

static void expect_sync_error(int code, const char* call) {
  int error_class;
  MPI_Error_class(code, &error_class);
  expect(error_class, MPI_ERR_RMA_SYNC, "error class of %s", call);
}

int main(void) {
  begin_case(MPI_THREAD_SINGLE);
  int words[2] = {0, 0}, stray = -1, proper = rank + 1;
  MPI_Win win;
  MPI_Win_create(words, sizeof words, sizeof(int), MPI_INFO_NULL, MPI_COMM_WORLD, &win);
  MPI_Win_set_errhandler(win, MPI_ERRORS_RETURN);

  expect_sync_error(MPI_Put(&stray, 1, MPI_INT, right, 0, 1, MPI_INT, win), "put without an epoch");
  expect_sync_error(MPI_Win_flush(right, win), "flush without a lock");
  expect_sync_error(MPI_Win_unlock(right, win), "unlock without a lock");
  expect_sync_error(MPI_Win_complete(win), "complete without a start");
  expect_sync_error(MPI_Win_wait(win), "wait without a post");
  MPI_Barrier(MPI_COMM_WORLD);

  expect(MPI_Win_lock(MPI_LOCK_EXCLUSIVE, right, 0, win), MPI_SUCCESS, "proper lock");
  expect(MPI_Put(&proper, 1, MPI_INT, right, 1, 1, MPI_INT, win), MPI_SUCCESS, "proper put");
  expect(MPI_Win_unlock(right, win), MPI_SUCCESS, "proper unlock");
  expect(MPI_Win_free(&win), MPI_SUCCESS, "free");

  expect(words[0], 0, "word the refused put aimed at");
  expect(words[1], left + 1, "word of the proper put");
  return end_case();
}
