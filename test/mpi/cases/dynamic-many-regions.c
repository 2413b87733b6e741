/* A dynamic window must keep apart hundreds of small regions that touch each other, attached in
 * any order, and detaching some must leave the rest usable. Beyond MPI-3.1, which lets an
 * implementation limit the number of regions. Report: open-mpi/ompi#7384. */
#include "../support/check.h"

enum { REGIONS = 300, WIDTH = 3, SHUFFLE = 77 /* shares no factor with REGIONS */ };

static int memory[REGIONS][WIDTH], sent[REGIONS][WIDTH], fetched[REGIONS][WIDTH];

static int pattern(int origin, int region, int i) {
  return (origin * REGIONS + region) * WIDTH + i + 1;
}

int main(void) {
  begin_case(MPI_THREAD_SINGLE);
  MPI_Win win;
  MPI_Win_create_dynamic(MPI_INFO_NULL, MPI_COMM_WORLD, &win);
  MPI_Aint mine[REGIONS], theirs[REGIONS];
  for (int n = 0; n < REGIONS; n++) {
    int region = n * SHUFFLE % REGIONS;
    MPI_Win_attach(win, memory[region], sizeof memory[region]);
    MPI_Get_address(memory[region], &mine[region]);
    for (int i = 0; i < WIDTH; i++) sent[region][i] = pattern(rank, region, i);
  }
  MPI_Sendrecv(mine, REGIONS, MPI_AINT, left, 0, theirs, REGIONS, MPI_AINT, right, 0,
               MPI_COMM_WORLD, MPI_STATUS_IGNORE);

  MPI_Win_fence(0, win);
  for (int region = 0; region < REGIONS; region++)
    MPI_Put(sent[region], WIDTH, MPI_INT, right, theirs[region], WIDTH, MPI_INT, win);
  MPI_Win_fence(0, win);
  for (int region = 0; region < REGIONS; region++)
    for (int i = 0; i < WIDTH; i++)
      expect(memory[region][i], pattern(left, region, i), "put to region %d", region);

  for (int region = 0; region < REGIONS; region += 2) MPI_Win_detach(win, memory[region]);
  MPI_Win_fence(0, win);
  for (int region = 1; region < REGIONS; region += 2)
    MPI_Get(fetched[region], WIDTH, MPI_INT, right, theirs[region], WIDTH, MPI_INT, win);
  MPI_Win_fence(0, win);
  for (int region = 1; region < REGIONS; region += 2) {
    for (int i = 0; i < WIDTH; i++)
      expect(fetched[region][i], pattern(rank, region, i), "get from region %d", region);
    MPI_Win_detach(win, memory[region]);
  }
  MPI_Win_free(&win);
  return end_case();
}
