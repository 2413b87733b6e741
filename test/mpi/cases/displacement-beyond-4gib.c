/* Offsets past 2 GiB and 4 GiB must reach the right bytes, whether they come from the
 * displacement or from the target datatype. The last rank reserves just over 4 GiB of address
 * space and touches a few pages of it. Report: open-mpi/ompi#4977. */

#include "../support/check.h"

enum { SPOTS = 3, UNIT = sizeof(int64_t), SPARE_WORDS = 1024 };

int main(void) {
  begin_case(MPI_THREAD_SINGLE);
  const MPI_Aint gib = ((MPI_Aint)1 << 30) / UNIT; /* in words */
  const MPI_Aint spot[SPOTS] = {8, 2 * gib + 8, 4 * gib + 8};
  const int home = ranks - 1;
  MPI_Aint words = rank == home ? 4 * gib + SPARE_WORDS : 1;
  int64_t* memory = zeroed(words, UNIT);
  MPI_Win win;
  MPI_Win_create(memory, words * UNIT, UNIT, MPI_INFO_NULL, MPI_COMM_WORLD, &win);
  MPI_Datatype every_spot;
  MPI_Type_create_hvector(SPOTS, 1, 2 * gib * UNIT, MPI_INT64_T, &every_spot);
  MPI_Type_commit(&every_spot);

  const int64_t first[SPOTS] = {1000, 2000, 3000}, step[SPOTS] = {1, 2, 3};
  int64_t fetched[SPOTS] = {0};
  MPI_Win_fence(0, win);
  for (int i = 0; rank == 0 && i < SPOTS; i++)
    MPI_Put(&first[i], 1, MPI_INT64_T, home, spot[i], 1, MPI_INT64_T, win);
  MPI_Win_fence(0, win);
  for (int i = 0; i < SPOTS; i++)
    MPI_Accumulate(&step[i], 1, MPI_INT64_T, home, spot[i], 1, MPI_INT64_T, MPI_SUM, win);
  MPI_Win_fence(0, win);
  MPI_Get(fetched, SPOTS, MPI_INT64_T, home, spot[0], 1, every_spot, win);
  MPI_Win_fence(0, win);

  for (int i = 0; i < SPOTS; i++) {
    int64_t total = first[i] + ranks * step[i];
    expect(fetched[i], total, "word fetched from %d GiB", 2 * i);
    if (rank == home) expect(memory[spot[i]], total, "word stored at %d GiB", 2 * i);
  }
  MPI_Type_free(&every_spot);
  MPI_Win_free(&win);
  free(memory);
  return end_case();
}
