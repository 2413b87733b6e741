/* Many ranks a host update or read random cells of one table, as a hash table or a graph code does.
 *
 *   crowd WORKLOAD OPERATIONS [allocate|create]
 *
 * Each rank does rounds of OPERATIONS operations and a flush. It prints microseconds
 * per operation, packets that the hosts sent per 1,000 operations, and TCP connections per host.
 * The two counts hardly depend on the machine's load. They are read from eth0, which on-hosts
 * makes.
 *
 *   update, gather   MPI_Accumulate and MPI_Get, one cell at a time
 *   by_rank          the updates without RMA: sorted by owner and exchanged with MPI_Alltoallv
 *   by_host          the same with one message for each host, applied there in shared memory
 *
 * Hosts must hold equal blocks of ranks. A wrong result ends the job.
 */
#include <mpi.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "packets.h"
#include "served.h"

enum { CELLS = 1 << 14, TOTAL = 1 << 16, LEAST_ROUNDS = 4 };
typedef struct {
  int64_t cell, amount;
} Update; /* cell counts through the whole table */

static int rank, ranks, on_host, per_host, operations;
static MPI_Comm host;
static MPI_Win win;
static int64_t *mine, *hosts_cells; /* this rank's part of the table; for by_host, its host's */
static Update *updates, *sorted, *received;
static int64_t* fetched;

static void draw(int origin, int round) {
  uint64_t state = ((uint64_t)origin << 32 | (unsigned)round) * 0x9e3779b97f4a7c15u + 1;
  for (int i = 0; i < operations; i++) {
    state = state * 6364136223846793005u + 1442695040888963407u;
    updates[i] =
        (Update){(int64_t)(state >> 24) % ((int64_t)ranks * CELLS), 1 + (int64_t)(state >> 60)};
  }
}

static void update(void) {
  for (Update* u = updates; u < updates + operations; u++)
    MPI_Accumulate(&u->amount, 1, MPI_INT64_T, (int)(u->cell / CELLS), u->cell % CELLS, 1,
                   MPI_INT64_T, MPI_SUM, win);
  MPI_Win_flush_all(win);
}

static void gather(void) {
  for (int i = 0; i < operations; i++)
    MPI_Get(fetched + i, 1, MPI_INT64_T, (int)(updates[i].cell / CELLS), updates[i].cell % CELLS, 1,
            MPI_INT64_T, win);
  MPI_Win_flush_all(win);
  for (int i = 0; i < operations; i++) require(fetched[i] == updates[i].cell, "a get is wrong");
}

/* Sorts the updates into parts of the table, with each part's size and start in bytes. */
static void sort_into(int parts, int* bytes, int* starts) {
  int64_t cells = (int64_t)ranks * CELLS / parts;
  int next[parts];
  memset(bytes, 0, parts * sizeof *bytes);
  for (int i = 0; i < operations; i++) bytes[updates[i].cell / cells] += sizeof(Update);
  for (int p = 0, at = 0; p < parts; at += bytes[p++])
    starts[p] = at, next[p] = at / (int)sizeof(Update);
  for (int i = 0; i < operations; i++) sorted[next[updates[i].cell / cells]++] = updates[i];
}

static void by_rank(void) {
  int out[ranks], out_at[ranks], in[ranks], in_at[ranks], total = 0;
  sort_into(ranks, out, out_at);
  MPI_Alltoall(out, 1, MPI_INT, in, 1, MPI_INT, MPI_COMM_WORLD);
  for (int r = 0; r < ranks; total += in[r++]) in_at[r] = total;
  MPI_Alltoallv(sorted, out, out_at, MPI_BYTE, received, in, in_at, MPI_BYTE, MPI_COMM_WORLD);
  for (Update* u = received; u < received + total / sizeof *u; u++)
    mine[u->cell % CELLS] += u->amount;
}

static void by_host(void) {
  int hosts = ranks / per_host, out[hosts], out_at[hosts], bytes;
  MPI_Request sends[hosts];
  MPI_Status status;
  sort_into(hosts, out, out_at);
  for (int h = 0; h < hosts; h++)
    MPI_Isend((char*)sorted + out_at[h], out[h], MPI_BYTE, h * per_host + on_host, 0,
              MPI_COMM_WORLD, sends + h);
  for (int h = 0; h < hosts; h++) {
    MPI_Recv(received, operations * (int)sizeof(Update), MPI_BYTE, h * per_host + on_host, 0,
             MPI_COMM_WORLD, &status);
    MPI_Get_count(&status, MPI_BYTE, &bytes);
    for (Update* u = received; u < received + bytes / sizeof *u; u++)
      __atomic_fetch_add(hosts_cells + u->cell % ((int64_t)per_host * CELLS), u->amount,
                         __ATOMIC_RELAXED);
  }
  MPI_Waitall(hosts, sends, MPI_STATUSES_IGNORE);
}

/* Established connections whose ends differ, so those between hosts. */
static double connections(void) {
  char line[256];
  unsigned near, far, state, count = 0;
  FILE* file = fopen("/proc/net/tcp", "r");
  while (fgets(line, sizeof line, file))
    count += sscanf(line, "%*d: %x:%*x %x:%*x %x", &near, &far, &state) == 3 && state == 1 &&
             near != far;
  fclose(file);
  return count;
}

static void make_table(int shared, int created) {
  MPI_Aint bytes = CELLS * sizeof *mine;
  if (shared) {
    MPI_Win_allocate_shared(bytes, sizeof *mine, MPI_INFO_NULL, host, &mine, &win);
    hosts_cells = mine - (size_t)on_host * CELLS;
  } else if (created) {
    mine = malloc(bytes);
    MPI_Win_create(mine, bytes, sizeof *mine, MPI_INFO_NULL, MPI_COMM_WORLD, &win);
  } else {
    MPI_Win_allocate(bytes, sizeof *mine, MPI_INFO_NULL, MPI_COMM_WORLD, &mine, &win);
  }
  for (int64_t i = 0; i < CELLS; i++) mine[i] = (int64_t)rank * CELLS + i;
  MPI_Win_lock_all(0, win);
  MPI_Win_sync(win);
  MPI_Barrier(MPI_COMM_WORLD);
}

static void check_table(int rounds) {
  MPI_Win_sync(win);
  for (int origin = 0; origin < ranks; origin++)
    for (int round = 0; round < rounds; round++) {
      draw(origin, round);
      for (Update* u = updates; u < updates + operations; u++)
        if (u->cell / CELLS == rank) mine[u->cell % CELLS] -= u->amount;
    }
  for (int64_t i = 0; i < CELLS; i++)
    require(mine[i] == (int64_t)rank * CELLS + i, "a sum is wrong");
}

int main(int argc, char** argv) {
  static const struct {
    const char* name;
    void (*run)(void);
  } workloads[] = {
      {"update", update}, {"gather", gather}, {"by_rank", by_rank}, {"by_host", by_host}};
  void (*run)(void) = NULL;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &host);
  MPI_Comm_rank(host, &on_host);
  MPI_Comm_size(host, &per_host);
  for (size_t w = 0; argc > 2 && w < sizeof workloads / sizeof *workloads; w++)
    if (!strcmp(argv[1], workloads[w].name)) run = workloads[w].run;
  require(run && (operations = atoi(argv[2])) > 0,
          "usage: crowd WORKLOAD OPERATIONS [allocate|create]");
  require(ranks % per_host == 0 && rank % per_host == on_host,
          "hosts must hold equal blocks of ranks");
  updates = malloc(operations * sizeof *updates), sorted = malloc(operations * sizeof *sorted);
  received = malloc((size_t)ranks * operations * sizeof *received),
  fetched = malloc(operations * sizeof *fetched);
  int rounds = TOTAL / operations > 32             ? 32
               : TOTAL / operations < LEAST_ROUNDS ? LEAST_ROUNDS
                                                   : TOTAL / operations;

  make_table(run == by_host, argc > 3 && !strcmp(argv[3], "create"));
  draw(rank, 0); /* round 0 makes the connections */
  run();
  MPI_Barrier(MPI_COMM_WORLD);
  double before = packets_sent(), start = MPI_Wtime();
  MPI_Barrier(MPI_COMM_WORLD);
  for (int round = 1; round <= rounds; round++) draw(rank, round), run();
  MPI_Barrier(MPI_COMM_WORLD);
  double seconds = MPI_Wtime() - start, counts[2] = {0, 0}, done = (double)rounds * operations;
  if (on_host == 0) counts[0] = packets_sent() - before, counts[1] = connections();
  MPI_Allreduce(MPI_IN_PLACE, counts, 2, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
  check_table(run == gather ? 0 : rounds + 1);
  if (rank == 0) {
    print_server(sluice_serves(win));
    printf("time %.3f\npackets %.2f\nconnections %.1f\n", 1e6 * seconds / done,
           1000 * counts[0] / (done * ranks), counts[1] * per_host / ranks);
  }
  MPI_Win_unlock_all(win);
  MPI_Win_free(&win);
  MPI_Finalize();
}
