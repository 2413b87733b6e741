/* Each rank reads cells of its neighbour's table, and waits for every one, as a hash table's
 * lookup or a graph traversal does.
 *
 *   blocking-reads random|scan|cold
 *
 *   random   50,000 cells of 1 MiB
 *   scan     50,000 cells in order
 *   cold     one cell after each barrier, which is the worst case for a cache
 *
 * It prints microseconds for each read, and packets that the first host sent for each 1,000 reads.
 * Run it on two hosts of contrib/on-hosts, with a rank each.
 */
#include <stdint.h>
#include <string.h>

#include "packets.h"
#include "served.h"

enum { CELLS = 1 << 17 };

int main(int argc, char** argv) {
  int rank, ranks;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  const char* pattern = argc > 1 ? argv[1] : "random";
  const int scan = strcmp(pattern, "scan") == 0;
  const int cold = strcmp(pattern, "cold") == 0;
  require(scan || cold || strcmp(pattern, "random") == 0, "the pattern is random, scan or cold");
  const int reads = cold ? 5000 : 50000;
  const int owner = (rank + 1) % ranks;

  int64_t* table;
  MPI_Win win;
  MPI_Win_allocate(CELLS * sizeof *table, sizeof *table, MPI_INFO_NULL, MPI_COMM_WORLD, &table,
                   &win);
  if (rank == 0) print_server(sluice_serves(win));
  MPI_Win_lock_all(0, win);
  for (int cell = 0; cell < CELLS; cell++) table[cell] = (int64_t)cell * ranks + rank;
  MPI_Win_sync(win);
  MPI_Barrier(MPI_COMM_WORLD);

  uint64_t state = rank + 1;
  const double packets_before = packets_sent();
  const double started = now();
  for (int i = 0; i < reads; i++) {
    state = state * 6364136223846793005U + 1442695040888963407U;
    const int64_t cell = scan ? i : (int64_t)(state >> 33) % CELLS;
    int64_t value = -1;
    MPI_Get(&value, 1, MPI_INT64_T, owner, cell, 1, MPI_INT64_T, win);
    MPI_Win_flush(owner, win);
    require(value == cell * ranks + owner, "a cell that was read");
    if (cold) MPI_Barrier(MPI_COMM_WORLD);
  }
  MPI_Barrier(MPI_COMM_WORLD);
  const double seconds = now() - started;
  const double packets = packets_sent() - packets_before;
  if (rank == 0) printf("time %.3f\npackets %.1f\n", 1e6 * seconds / reads, 1000 * packets / reads);
  MPI_Win_unlock_all(win);
  MPI_Win_free(&win);
  MPI_Finalize();
  return 0;
}
