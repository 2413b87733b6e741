/* The MPI job behind `sluice verify`: sluice-verify SECONDS WORKLOAD...
 *
 * Each workload checks its results and is timed for about SECONDS. Rank 0 prints, in lines of the
 * form `sluice-fact 0 KEY VALUE`, what begins and how it ends. It is plain MPI-3, so any MPI runs
 * it. */
#include <mpi.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "job.h"

enum { CELLS = 1 << 17, BURST = 512 };

static int rank, ranks, target, origin;
static MPI_Win win;
static MPI_Group to_target, from_origin;
static int64_t *cells, local[CELLS], ones[CELLS];
static int64_t steps, wrong;
static int64_t added; /* by this rank to any cells, for the workloads that only add */
static uint64_t random_state;

/* Every cell starts as this, so that a misplaced read shows. */
static int64_t initial(int owner, int64_t cell) { return (int64_t)owner * CELLS + cell; }
static int scattered(int i) { return i * 40503 % CELLS; }

static int64_t draw(int64_t limit) {
  random_state = random_state * 6364136223846793005U + 1442695040888963407U;
  return (int64_t)(random_state >> 16) % limit;
}

static void add(int owner, MPI_Aint cell, int count) {
  MPI_Accumulate(ones, count, MPI_INT64_T, owner, cell, count, MPI_INT64_T, MPI_SUM, win);
  added += count;
}

static void accumulate_rate(void) {
  for (int i = 0; i < BURST; i++) add(target, scattered(i), 1);
  MPI_Win_flush(target, win);
}

static void put_rate(void) {
  for (int i = 0; i < BURST; i++) {
    local[i] = initial(target, scattered(i)) + steps + 1;
    MPI_Put(&local[i], 1, MPI_INT64_T, target, scattered(i), 1, MPI_INT64_T, win);
  }
  MPI_Win_flush(target, win);
  added += BURST;
}

static void get_rate(void) {
  memset(local, -1, BURST * sizeof *local);
  for (int i = 0; i < BURST; i++)
    MPI_Get(&local[i], 1, MPI_INT64_T, target, scattered(i), 1, MPI_INT64_T, win);
  MPI_Win_flush(target, win);
  for (int i = 0; i < BURST; i++) wrong += local[i] != initial(target, scattered(i));
}

static void swap_rate(void) {
  int64_t expected[BURST];
  int64_t next[BURST];
  for (int i = 0; i < BURST; i++) {
    expected[i] = initial(target, scattered(i)) + steps;
    next[i] = expected[i] + 1;
    MPI_Compare_and_swap(&next[i], &expected[i], &local[i], MPI_INT64_T, target, scattered(i), win);
  }
  MPI_Win_flush(target, win);
  for (int i = 0; i < BURST; i++) wrong += local[i] != expected[i];
  added += BURST;
}

static void accumulate_latency(void) {
  add(target, 0, 1);
  MPI_Win_flush(target, win);
}

static void get_latency(void) {
  MPI_Get(local, 1, MPI_INT64_T, target, steps % CELLS, 1, MPI_INT64_T, win);
  MPI_Win_flush(target, win);
  wrong += *local != initial(target, steps % CELLS);
}

static void bulk_put(void) {
  for (int i = 0; steps == 0 && i < CELLS; i++) local[i] = initial(target, i);
  local[scattered((int)(steps % BURST))]++;
  MPI_Put(local, CELLS, MPI_INT64_T, target, 0, CELLS, MPI_INT64_T, win);
  MPI_Win_flush(target, win);
  added++;
}

static void bulk_get(void) {
  for (int i = 0; i < CELLS; i += 509) local[i] = -1;
  MPI_Get(local, CELLS, MPI_INT64_T, target, 0, CELLS, MPI_INT64_T, win);
  MPI_Win_flush(target, win);
  for (int i = 0; i < CELLS; i += 509) wrong += local[i] != initial(target, i);
}

static void bulk_accumulate(void) {
  add(target, 0, CELLS);
  MPI_Win_flush(target, win);
}

static void crowd_update(void) {
  for (int i = 0; i < 2 * BURST; i++) add((int)draw(ranks), draw(CELLS), 1);
  MPI_Win_flush_all(win);
}

static void crowd_gather(void) {
  int64_t wanted[2 * BURST];
  for (int i = 0; i < 2 * BURST; i++) {
    wanted[i] = draw((int64_t)ranks * CELLS);
    MPI_Get(&local[i], 1, MPI_INT64_T, (int)(wanted[i] / CELLS), wanted[i] % CELLS, 1, MPI_INT64_T,
            win);
  }
  MPI_Win_flush_all(win);
  for (int i = 0; i < 2 * BURST; i++) wrong += local[i] != wanted[i];
}

/* Pairs of ranks share a counter, and each ticket must be above the last. */
static void shared_counter(void) {
  static int64_t last;
  MPI_Fetch_and_op(ones, local, MPI_INT64_T, rank / 2, 0, MPI_SUM, win);
  MPI_Win_flush(rank / 2, win);
  wrong += steps > 0 && *local <= last;
  last = *local;
  added++;
}

/* Pairs of ranks read and write one cell, so a lock that lets both in loses an update. */
static void exclusive_lock(void) {
  MPI_Win_lock(MPI_LOCK_EXCLUSIVE, rank / 2, 0, win);
  MPI_Get(local, 1, MPI_INT64_T, rank / 2, 0, 1, MPI_INT64_T, win);
  MPI_Win_flush(rank / 2, win);
  ++*local;
  MPI_Put(local, 1, MPI_INT64_T, rank / 2, 0, 1, MPI_INT64_T, win);
  MPI_Win_unlock(rank / 2, win);
  added++;
}

/* The origin's next epoch may begin at once, so the cells take turns. */
static void check_arrival(void) {
  wrong += cells[steps % 2] != initial(rank, steps % 2) + steps / 2 + 1;
}

static void fence(void) {
  add(target, steps % 2, 1);
  MPI_Win_fence(0, win);
  check_arrival();
}

static void post_start(void) {
  MPI_Win_post(from_origin, 0, win);
  MPI_Win_start(to_target, 0, win);
  add(target, steps % 2, 1);
  MPI_Win_complete(win);
  MPI_Win_wait(win);
  check_arrival();
}

enum epoch { LOCK_ALL, FENCE, OWN };

static const struct workload {
  const char* name;
  void (*step)(void);
  int operations;
  enum epoch epoch;
} workloads[] = {{"accumulate-rate", accumulate_rate, BURST, LOCK_ALL},
                 {"put-rate", put_rate, BURST, LOCK_ALL},
                 {"get-rate", get_rate, BURST, LOCK_ALL},
                 {"swap-rate", swap_rate, BURST, LOCK_ALL},
                 {"accumulate-latency", accumulate_latency, 1, LOCK_ALL},
                 {"get-latency", get_latency, 1, LOCK_ALL},
                 {"bulk-put", bulk_put, 1, LOCK_ALL},
                 {"bulk-get", bulk_get, 1, LOCK_ALL},
                 {"bulk-accumulate", bulk_accumulate, 1, LOCK_ALL},
                 {"crowd-update", crowd_update, 2 * BURST, LOCK_ALL},
                 {"crowd-gather", crowd_gather, 2 * BURST, LOCK_ALL},
                 {"shared-counter", shared_counter, 1, LOCK_ALL},
                 {"exclusive-lock", exclusive_lock, 1, OWN},
                 {"fence", fence, 1, FENCE},
                 {"post-start", post_start, 1, OWN}};

static double time_steps(const struct workload* workload, int64_t count) {
  MPI_Barrier(MPI_COMM_WORLD);
  const double start = MPI_Wtime();
  for (const int64_t end = steps + count; steps < end; steps++) workload->step();
  double seconds = MPI_Wtime() - start;
  MPI_Allreduce(MPI_IN_PLACE, &seconds, 1, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
  return seconds;
}

/* The slowest rank's seconds for a step: the median of three rounds. */
static double measure(const struct workload* workload, double seconds) {
  int64_t count = 1;
  time_steps(workload, 1); /* connects */
  double first = 0;
  while ((first = time_steps(workload, count)) < seconds / 6) count *= 2;
  if (first > seconds) return first / (double)count;
  const double second = time_steps(workload, count);
  const double third = time_steps(workload, count);
  const double low = first < second ? first : second;
  const double high = first + second - low;
  return (third < low ? low : third > high ? high : third) / (double)count;
}

/* All that ranks have added must be in the cells, and nothing else. */
static int is_right(void) {
  MPI_Barrier(MPI_COMM_WORLD);
  MPI_Win_lock(MPI_LOCK_EXCLUSIVE, rank, 0, win);
  int64_t faults[] = {0, -added};
  for (int i = 0; i < CELLS; i++) {
    faults[1] += cells[i] - initial(rank, i);
    wrong += cells[i] < initial(rank, i);
  }
  MPI_Win_unlock(rank, win);
  faults[0] = wrong;
  MPI_Allreduce(MPI_IN_PLACE, faults, 2, MPI_INT64_T, MPI_SUM, MPI_COMM_WORLD);
  return faults[0] == 0 && faults[1] == 0;
}

static void run(const struct workload* workload, double seconds) {
  if (rank == 0) tell(0, "begins", workload->name);
  MPI_Win_allocate(CELLS * sizeof *cells, sizeof *cells, MPI_INFO_NULL, MPI_COMM_WORLD, &cells,
                   &win);
  if (rank == 0) tell_sluice_version(0, win);
  MPI_Win_lock(MPI_LOCK_EXCLUSIVE, rank, 0, win);
  for (int i = 0; i < CELLS; i++) cells[i] = initial(rank, i);
  MPI_Win_unlock(rank, win);
  MPI_Barrier(MPI_COMM_WORLD);
  steps = wrong = added = 0;
  if (workload->epoch == LOCK_ALL) MPI_Win_lock_all(0, win);
  if (workload->epoch == FENCE) MPI_Win_fence(MPI_MODE_NOPRECEDE, win);
  const double each = measure(workload, seconds) / workload->operations;
  if (workload->epoch == LOCK_ALL) MPI_Win_unlock_all(win);
  if (workload->epoch == FENCE) MPI_Win_fence(MPI_MODE_NOSUCCEED, win);
  char result[128];
  snprintf(result, sizeof result, "%s %s %g", workload->name, is_right() ? "right" : "wrong", each);
  MPI_Win_free(&win);
  if (rank == 0) tell(0, "ends", result);
}

int main(int argc, char** argv) {
  if (argc < 3) {
    fputs("usage: sluice-verify SECONDS WORKLOAD...\n", stderr);
    return 2;
  }
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  int hosts = 0;
  target = choose_target(&hosts);
  MPI_Sendrecv(&rank, 1, MPI_INT, target, 0, &origin, 1, MPI_INT, MPI_ANY_SOURCE, 0, MPI_COMM_WORLD,
               MPI_STATUS_IGNORE);
  MPI_Group world;
  MPI_Comm_group(MPI_COMM_WORLD, &world);
  MPI_Group_incl(world, 1, &target, &to_target);
  MPI_Group_incl(world, 1, &origin, &from_origin);
  random_state = (uint64_t)rank * 0x9e3779b97f4a7c15U + 1;
  for (int i = 0; i < CELLS; i++) ones[i] = 1;
  char shape[64];
  snprintf(shape, sizeof shape, "%d %d", ranks, hosts);
  if (rank == 0) tell(0, "shape", shape);

  for (int word = 2; word < argc; word++) {
    for (size_t i = 0; i < sizeof workloads / sizeof *workloads; i++) {
      if (strcmp(argv[word], workloads[i].name) == 0) run(&workloads[i], strtod(argv[1], NULL));
    }
    if (word == 2 && rank == 0 && hosts > 1) tell_network();
  }
  MPI_Group_free(&from_origin);
  MPI_Group_free(&to_target);
  MPI_Group_free(&world);
  MPI_Finalize();
  return 0;
}
