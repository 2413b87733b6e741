/* A thousand windows may be alive at once, each with its own contents. */
#include "../support/check.h"

enum { WINDOWS = 1000 };

int main(void) {
  begin_case(MPI_THREAD_SINGLE);
  static MPI_Win wins[WINDOWS];
  static int cells[WINDOWS];
  for (int i = 0; i < WINDOWS; i++)
    MPI_Win_create(&cells[i], sizeof(int), sizeof(int), MPI_INFO_NULL, MPI_COMM_WORLD, &wins[i]);
  for (int i = 0; i < WINDOWS; i++) {
    int value = i * ranks + rank;
    MPI_Win_lock(MPI_LOCK_SHARED, right, 0, wins[i]);
    MPI_Accumulate(&value, 1, MPI_INT, right, 0, 1, MPI_INT, MPI_SUM, wins[i]);
    MPI_Win_unlock(right, wins[i]);
  }
  for (int i = 0; i < WINDOWS; i++) {
    MPI_Win_free(&wins[i]);
    expect(cells[i], i * ranks + left, "window %d", i);
  }
  return end_case();
}
