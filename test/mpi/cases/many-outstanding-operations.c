/* An epoch must hold very many small operations at once: tens of thousands of gets between two
 * fences, and thousands of requests that are only waited for at the end.
 * Report: pmodels/mpich#1156. */
#include "../support/check.h"

enum { GETS = 40000, REQUESTS = 2000 };

static long exposed[GETS], fetched[GETS];
static MPI_Request requests[REQUESTS];

static long pattern(int owner, int index) { return (long)owner * GETS + index + 1; }

int main(void) {
  begin_case(MPI_THREAD_SINGLE);
  for (int i = 0; i < GETS; i++) exposed[i] = pattern(rank, i);
  MPI_Win win;
  MPI_Win_create(exposed, sizeof exposed, sizeof(long), MPI_INFO_NULL, MPI_COMM_WORLD, &win);

  MPI_Win_fence(MPI_MODE_NOPRECEDE, win);
  for (int i = 0; i < GETS; i++)
    MPI_Get(&fetched[i], 1, MPI_LONG, right, GETS - 1 - i, 1, MPI_LONG, win);
  MPI_Win_fence(MPI_MODE_NOSUCCEED, win);
  for (int i = 0; i < GETS; i++) expect(fetched[i], pattern(right, GETS - 1 - i), "get %d", i);

  MPI_Win_lock(MPI_LOCK_SHARED, left, 0, win);
  for (int i = 0; i < REQUESTS; i++)
    MPI_Rget(&fetched[i], 1, MPI_LONG, left, 3 * i, 1, MPI_LONG, win, &requests[i]);
  for (int i = REQUESTS - 1; i >= 0; i--) {
    MPI_Wait(&requests[i], MPI_STATUS_IGNORE);
    expect(fetched[i], pattern(left, 3 * i), "request %d", i);
  }
  MPI_Win_unlock(left, win);
  MPI_Win_free(&win);
  return end_case();
}
