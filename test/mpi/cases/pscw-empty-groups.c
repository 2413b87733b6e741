/* Post, start, complete, wait and test must accept an empty group, and such epochs must not
 * disturb the real ones between them. Repeated MPI_Win_test must in the end close an epoch.
 * Report: open-mpi/ompi#8677. */
#include "../support/check.h"

enum { ROUNDS = 24 };

static void close_exposure(int by_polling, MPI_Win win) {
  if (!by_polling) {
    MPI_Win_wait(win);
    return;
  }
  for (int done = 0; !done;) MPI_Win_test(win, &done);
}

int main(void) {
  begin_case(MPI_THREAD_SINGLE);
  int inbox = -1, latest = -1;
  MPI_Win win;
  MPI_Win_create(&inbox, sizeof inbox, sizeof(int), MPI_INFO_NULL, MPI_COMM_WORLD, &win);
  MPI_Group all, only_left, only_right;
  MPI_Win_get_group(win, &all);
  MPI_Group_incl(all, 1, &left, &only_left);
  MPI_Group_incl(all, 1, &right, &only_right);

  /* In each round one rank writes to its right; every other group is empty. */
  for (int round = 0; round < ROUNDS; round++) {
    int writer = round % ranks;
    MPI_Win_post(writer == left ? only_left : MPI_GROUP_EMPTY, 0, win);
    MPI_Win_start(writer == rank ? only_right : MPI_GROUP_EMPTY, 0, win);
    if (writer == rank) MPI_Put(&round, 1, MPI_INT, right, 0, 1, MPI_INT, win);
    MPI_Win_complete(win);
    close_exposure(round / ranks % 2, win);
    if (writer == left) latest = round;
    expect(inbox, latest, "inbox after round %d", round);
  }

  MPI_Group_free(&only_right);
  MPI_Group_free(&only_left);
  MPI_Group_free(&all);
  MPI_Win_free(&win);
  return end_case();
}
