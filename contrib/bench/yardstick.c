/* Times one RMA workload and checks its result. Standard MPI-3.1, so one source measures every MPI.
 *
 *   yardstick WORKLOAD [allocate|create]     prints "WORKLOAD microseconds-per-operation"
 *   yardstick list                           prints the workloads
 *
 * Every rank works on its right neighbour, except in the one-origin workloads, where rank 0 alone
 * does and the others wait in a barrier. A wrong result aborts the job.
 */
#include "ring.h"

enum { BULK = 1 << 18, COLUMN = 256, STRIDE = 16, BATCH_CELLS = BATCH * RECORD };
static const double kBusySeconds = 0.02;
static const double kRoundSeconds = 0.03;

static int *ones, *sink; /* origin and result buffers */
static MPI_Datatype column;
static MPI_Group to_right, from_left;
static long steps;       /* finished so far; the same on every rank between rounds */
static double own_clock; /* set by a workload that times only part of its step */

static void ping_pong(void) {
  if (rank == 0) MPI_Send(ones, RECORD, MPI_INT, 1, 0, MPI_COMM_WORLD);
  if (rank <= 1) MPI_Recv(sink, RECORD, MPI_INT, 1 - rank, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  if (rank == 1) MPI_Send(ones, RECORD, MPI_INT, 0, 0, MPI_COMM_WORLD);
}

static void add_record(MPI_Aint at) {
  MPI_Accumulate(ones, RECORD, MPI_INT, right, at, RECORD, MPI_INT, MPI_SUM, win);
}

static void acc_latency(void) {
  add_record(0);
  MPI_Win_flush(right, win);
}

static void cas_latency(void) {
  int expected = (int)steps, next = expected + 1, seen;
  MPI_Compare_and_swap(&next, &expected, &seen, MPI_INT, right, 0, win);
  MPI_Win_flush(right, win);
  require(seen == expected, "compare-and-swap");
}

static void fetch_add_latency(void) {
  int seen;
  MPI_Fetch_and_op(ones, &seen, MPI_INT, right, 0, MPI_SUM, win);
  MPI_Win_flush(right, win);
  require(seen == steps, "fetch-and-add");
}

static void put_latency(void) {
  int value = (int)steps + 1;
  MPI_Put(&value, 1, MPI_INT, right, 0, 1, MPI_INT, win);
  MPI_Win_flush(right, win);
}

static void get_latency(void) {
  int seen = -1;
  MPI_Get(&seen, 1, MPI_INT, right, 0, 1, MPI_INT, win);
  MPI_Win_flush(right, win);
  require(seen == 0, "get");
}

static void acc_rate(void) {
  for (int i = 0; i < BATCH; i++) add_record(scattered(i));
  MPI_Win_flush_all(win);
}

static void cas_rate(void) {
  int expected = (int)steps, next = expected + 1;
  for (int i = 0; i < BATCH; i++)
    MPI_Compare_and_swap(&next, &expected, &sink[i], MPI_INT, right, scattered(i), win);
  MPI_Win_flush_all(win);
  for (int i = 0; i < BATCH; i++) require(sink[i] == expected, "compare-and-swap");
}

static void put_rate(void) {
  int value = (int)steps + 1;
  for (int i = 0; i < BATCH; i++) MPI_Put(&value, 1, MPI_INT, right, scattered(i), 1, MPI_INT, win);
  MPI_Win_flush_all(win);
}

static void get_rate(void) {
  for (int i = 0; i < BATCH; i++) {
    sink[i] = -1;
    MPI_Get(&sink[i], 1, MPI_INT, right, scattered(i), 1, MPI_INT, win);
  }
  MPI_Win_flush_all(win);
  for (int i = 0; i < BATCH; i++) require(sink[i] == 0, "get");
}

/* Claims a slot with a 4-byte compare-and-swap, then adds 20-byte records to fifteen others. */
static void claim_and_add(void) {
  cas_latency();
  for (int i = 1; i < 16; i++) add_record(scattered(i));
  MPI_Win_flush_all(win);
}

static void strided_acc(void) {
  MPI_Accumulate(ones, COLUMN, MPI_INT, right, 0, 1, column, MPI_SUM, win);
  MPI_Win_flush(right, win);
}

static void bulk_acc(void) {
  MPI_Accumulate(ones, BULK, MPI_INT, right, 0, BULK, MPI_INT, MPI_SUM, win);
  MPI_Win_flush(right, win);
}

static void bulk_put(void) {
  sink[0] = (int)steps + 1;
  MPI_Put(sink, BULK, MPI_INT, right, 0, BULK, MPI_INT, win);
  MPI_Win_flush(right, win);
}

static void bulk_get(void) {
  sink[BULK - 1] = -1;
  MPI_Get(sink, BULK, MPI_INT, right, 0, BULK, MPI_INT, win);
  MPI_Win_flush(right, win);
  require(sink[BULK - 1] == 0, "get");
}

static void lock_acc_unlock(void) {
  MPI_Win_lock(MPI_LOCK_EXCLUSIVE, right, 0, win);
  add_record(0);
  MPI_Win_unlock(right, win);
}

static void fence_epoch(void) {
  add_record(0);
  MPI_Win_fence(0, win);
}

static void pscw_epoch(void) {
  MPI_Win_post(from_left, 0, win);
  MPI_Win_start(to_right, 0, win);
  add_record(0);
  MPI_Win_complete(win);
  MPI_Win_wait(win);
}

/* One fetch-and-add, issued 2 ms after its target began 20 ms of computing outside MPI. */
static void busy_target(void) {
  MPI_Barrier(MPI_COMM_WORLD);
  compute_for(rank == 0 ? kBusySeconds / 10 : kBusySeconds);
  if (rank != 0) return;
  double start = now();
  fetch_add_latency();
  own_clock += now() - start;
}

static void window_cycle(void) {
  int* memory;
  MPI_Win extra;
  MPI_Win_allocate(4096, sizeof(int), MPI_INFO_NULL, MPI_COMM_WORLD, &memory, &extra);
  MPI_Win_free(&extra);
}

enum Epoch { LOCK_ALL, FENCE, OWN };
enum Origins { ALL, FIRST };
enum Effect { UNCHANGED, COUNTS, COUNTS_ON_RANK_1 }; /* what each step does to cell 0 of a target */

static const struct Workload {
  const char* name;
  void (*step)(void);
  int operations;
  enum Epoch epoch;
  enum Origins origins;
  enum Effect effect;
  long written; /* cells that each step raises by one; 0 where only cell 0 is checked */
} workloads[] = {
    {"ping_pong", ping_pong, 1, OWN, ALL, UNCHANGED, 0},
    {"acc_latency", acc_latency, 1, LOCK_ALL, FIRST, COUNTS_ON_RANK_1, RECORD},
    {"cas_latency", cas_latency, 1, LOCK_ALL, FIRST, COUNTS_ON_RANK_1, 1},
    {"fetch_add_latency", fetch_add_latency, 1, LOCK_ALL, FIRST, COUNTS_ON_RANK_1, 1},
    {"put_latency", put_latency, 1, LOCK_ALL, FIRST, COUNTS_ON_RANK_1, 1},
    {"get_latency", get_latency, 1, LOCK_ALL, FIRST, UNCHANGED, 0},
    {"acc_rate", acc_rate, BATCH, LOCK_ALL, ALL, COUNTS, BATCH_CELLS},
    {"cas_rate", cas_rate, BATCH, LOCK_ALL, ALL, COUNTS, BATCH},
    {"put_rate", put_rate, BATCH, LOCK_ALL, ALL, COUNTS, BATCH},
    {"get_rate", get_rate, BATCH, LOCK_ALL, ALL, UNCHANGED, 0},
    {"claim_and_add", claim_and_add, 16, LOCK_ALL, ALL, COUNTS, 1 + 15 * RECORD},
    {"strided_acc", strided_acc, 1, LOCK_ALL, FIRST, COUNTS_ON_RANK_1, COLUMN},
    {"bulk_acc", bulk_acc, 1, LOCK_ALL, FIRST, COUNTS_ON_RANK_1, BULK},
    {"bulk_put", bulk_put, 1, LOCK_ALL, FIRST, COUNTS_ON_RANK_1, 1},
    {"bulk_get", bulk_get, 1, LOCK_ALL, FIRST, UNCHANGED, 0},
    {"lock_acc_unlock", lock_acc_unlock, 1, OWN, FIRST, COUNTS_ON_RANK_1, RECORD},
    {"fence_epoch", fence_epoch, 1, FENCE, ALL, COUNTS, RECORD},
    {"pscw_epoch", pscw_epoch, 1, OWN, ALL, COUNTS, RECORD},
    {"busy_target", busy_target, 1, LOCK_ALL, ALL, COUNTS_ON_RANK_1, 1},
    {"window_cycle", window_cycle, 1, OWN, ALL, UNCHANGED, 0},
};
enum { WORKLOADS = sizeof workloads / sizeof *workloads };

static const struct Workload* chosen;

static double timed_round(long count) {
  const struct Workload* w = chosen;
  MPI_Barrier(MPI_COMM_WORLD);
  own_clock = 0;
  double start = now();
  for (long i = 0; i < count; i++, steps++)
    if (w->origins == ALL || rank == 0) w->step();
  return slowest(w->step == busy_target ? own_clock : now() - start);
}

static long steps_per_round(void) {
  if (chosen->step != busy_target) return calibrate(timed_round, kRoundSeconds);
  timed_round(1); /* connects */
  return 3;
}

static void set_up(const char* flavor) {
  ones = new_filled(BULK, 1);
  sink = calloc(BULK, sizeof(int));
  MPI_Type_vector(COLUMN, 1, STRIDE, MPI_INT, &column);
  MPI_Type_commit(&column);
  open_ring(flavor);
  MPI_Group world;
  MPI_Comm_group(MPI_COMM_WORLD, &world);
  MPI_Group_incl(world, 1, &right, &to_right);
  MPI_Group_incl(world, 1, &left, &from_left);
}

static double measure(void) {
  if (chosen->epoch == LOCK_ALL) MPI_Win_lock_all(0, win);
  if (chosen->epoch == FENCE) MPI_Win_fence(MPI_MODE_NOPRECEDE, win);
  double seconds = median_seconds_per_step(timed_round, steps_per_round());
  if (chosen->epoch == LOCK_ALL) MPI_Win_unlock_all(win);
  if (chosen->epoch == FENCE) MPI_Win_fence(MPI_MODE_NOSUCCEED, win);
  int counts = chosen->effect == COUNTS || (chosen->effect == COUNTS_ON_RANK_1 && rank == 1);
  require_window(counts ? steps : 0, counts ? steps * chosen->written : 0);
  return seconds / chosen->operations;
}

int main(int argc, char** argv) {
  int listing = argc == 2 && strcmp(argv[1], "list") == 0;
  for (int i = 0; i < WORKLOADS; i++) {
    if (listing) puts(workloads[i].name);
    if (argc > 1 && strcmp(argv[1], workloads[i].name) == 0) chosen = &workloads[i];
  }
  if (listing) return 0;
  if (!chosen) {
    fprintf(stderr, "usage: %s list | WORKLOAD [allocate|create]\n", argv[0]);
    return 2;
  }

  MPI_Init(&argc, &argv);
  set_up(argc > 2 ? argv[2] : "allocate");
  double seconds = measure();
  if (rank == 0) printf("%s %.4f\n", chosen->name, 1e6 * seconds);
  MPI_Win_free(&win);
  MPI_Finalize();
  return 0;
}
