/* MPI_Win_shared_query must describe every segment of a shared window when some are empty or the
 * node has one rank. MPI_PROC_NULL must name the first segment that is not empty, and segments
 * must be contiguous by default. Reports: pmodels/mpich#6994, microsoft/Microsoft-MPI#41. */
#include "../support/check.h"

static MPI_Comm node;
static int node_rank, node_ranks;

/* The last rank on the node always has a segment; going down from it, every second is empty. */
static int length_of(int owner) { return (node_ranks - 1 - owner) % 2 ? 0 : 5 + owner; }

static int* query(MPI_Win win, int asked, int length) {
  MPI_Aint size;
  int unit, *base;
  MPI_Win_shared_query(win, asked, &size, &unit, &base);
  expect(size, length * sizeof(int), "size from querying rank %d", asked);
  if (length > 0) expect(unit, sizeof(int), "unit from querying rank %d", asked);
  return base;
}

static void check_segments(void) {
  int* own;
  MPI_Win win;
  MPI_Win_allocate_shared(length_of(node_rank) * (MPI_Aint)sizeof(int), sizeof(int), MPI_INFO_NULL,
                          node, &own, &win);
  MPI_Win_lock_all(MPI_MODE_NOCHECK, win);
  for (int i = 0; i < length_of(node_rank); i++) own[i] = 1000 * node_rank + i;
  MPI_Win_sync(win);
  MPI_Barrier(node);
  MPI_Win_sync(win);

  int* next = query(win, MPI_PROC_NULL, length_of(length_of(0) > 0 ? 0 : 1));
  for (int owner = 0; owner < node_ranks; owner++) {
    int length = length_of(owner), *base = query(win, owner, length);
    if (length == 0) continue;
    expect(base == next, 1, "segment %d starts where it should", owner);
    for (int i = 0; i < length; i++)
      expect(base[i], 1000 * owner + i, "element %d of segment %d", i, owner);
    next = base + length;
  }
  MPI_Win_unlock_all(win);
  MPI_Win_free(&win);
}

static void check_all_empty(void) {
  int* own;
  MPI_Win win;
  MPI_Win_allocate_shared(0, sizeof(int), MPI_INFO_NULL, node, &own, &win);
  query(win, MPI_PROC_NULL, 0);
  MPI_Win_free(&win);
}

int main(void) {
  begin_case(MPI_THREAD_SINGLE);
  MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &node);
  MPI_Comm_rank(node, &node_rank);
  MPI_Comm_size(node, &node_ranks);
  check_segments();
  check_all_empty();
  MPI_Comm_free(&node);
  return end_case();
}
