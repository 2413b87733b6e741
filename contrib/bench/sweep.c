/* Times RMA along one axis, in one job, and prints "OPERATION/X microseconds-per-operation" for
 * each point once its result has been checked.
 *
 *   sweep size FLAVOR      X bytes from rank 0, then a flush
 *   sweep flush FLAVOR     X small scattered operations from every rank, then a flush
 *   sweep ranks FLAVOR     512 accumulates from each of X ranks, dealt to all others, then a flush
 *   sweep threads FLAVOR   512 accumulates and a flush from each of X threads of rank 0
 */
#include <pthread.h>

#include "ring.h"

enum { MOST_PER_FLUSH = 1024, MOST_THREADS = 8, MARK = 7 };
static const double kRoundSeconds = 0.01;

enum Operation { PUT, GET, ACC, CAS };
static const char* const kNames[] = {"put", "get", "acc", "cas"};

static struct Point {
  enum Operation operation;
  int cells;     /* in one operation */
  int per_flush; /* operations of one thread */
  int origins;   /* the first so many ranks issue */
  int targets;   /* an origin deals its operations to so many ranks on its right */
  int threads;   /* beside the main one, which issues only if there are none */
} point;

static int *ones, *sink;
static long steps; /* of each issuing thread, at this point */

static void issue(int i, int target, const int* expected_and_next) {
  int n = point.cells;
  MPI_Aint at = scattered(i);
  switch (point.operation) {
    case PUT: MPI_Put(ones, n, MPI_INT, target, at, n, MPI_INT, win); break;
    case GET: MPI_Get(&sink[i], n, MPI_INT, target, at, n, MPI_INT, win); break;
    case ACC: MPI_Accumulate(ones, n, MPI_INT, target, at, n, MPI_INT, MPI_SUM, win); break;
    case CAS:
      MPI_Compare_and_swap(&expected_and_next[1], &expected_and_next[0], &sink[i], MPI_INT, target,
                           at, win);
  }
}

static void* run_steps(void* count) {
  int last = point.per_flush * point.cells - 1;
  for (long step = steps; step < steps + *(long*)count; step++) {
    int expected_and_next[] = {(int)step, (int)step + 1};
    if (point.operation == GET) sink[last] = -1;
    for (int i = 0, hop = 1; i < point.per_flush; i++, hop = hop == point.targets ? 1 : hop + 1)
      issue(i, rank + hop < size ? rank + hop : rank + hop - size, expected_and_next);
    if (point.targets == 1)
      MPI_Win_flush(right, win);
    else
      MPI_Win_flush_all(win);
    if (point.operation == GET) require(sink[last] == MARK, "get");
    if (point.operation == CAS) require(sink[last] == step, "compare-and-swap");
  }
  return NULL;
}

static double timed_round(long count) {
  pthread_t threads[MOST_THREADS];
  int extra = point.threads;
  MPI_Barrier(MPI_COMM_WORLD);
  double start = now();
  if (rank < point.origins) {
    if (extra == 0) run_steps(&count);
    for (int i = 0; i < extra; i++)
      require(pthread_create(&threads[i], NULL, run_steps, &count) == 0, "starting a thread");
    for (int i = 0; i < extra; i++) pthread_join(threads[i], NULL);
  }
  steps += count;
  return slowest(now() - start);
}

static void require_effect(long issuers) {
  if (point.operation == GET) {
    require_window(MARK, (long)MARK * CELLS);
    return;
  }
  long each = left >= point.origins ? 0 : point.operation == PUT ? 1 : steps * issuers;
  require_window(each, each * point.per_flush * point.cells);
}

static void measure(long x, struct Point next) {
  point = next;
  steps = 0;
  long issuers = point.threads ? point.threads : 1;
  fill_window(point.operation == GET ? MARK : 0);
  MPI_Win_lock_all(0, win);
  double seconds = median_seconds_per_step(timed_round, calibrate(timed_round, kRoundSeconds));
  MPI_Win_unlock_all(win);
  require_effect(issuers);
  double operations = (double)(point.per_flush * issuers);
  if (rank == 0) printf("%s/%ld %.4f\n", kNames[point.operation], x, 1e6 * seconds / operations);
  fflush(stdout); /* a peer that hangs at a later point keeps this one */
}

static void sweep_size(void) {
  static const int kBytes[] = {8, 64, 512, 4 << 10, 32 << 10, 256 << 10, 1 << 20, 4 << 20};
  for (enum Operation operation = PUT; operation <= ACC; operation++)
    for (size_t i = 0; i < sizeof kBytes / sizeof *kBytes; i++)
      measure(kBytes[i], (struct Point){operation, kBytes[i] / (int)sizeof(int), 1, 1, 1, 0});
}

static void sweep_flush(void) {
  for (enum Operation operation = PUT; operation <= CAS; operation++)
    for (int n = 1; n <= MOST_PER_FLUSH; n *= 4)
      measure(n, (struct Point){operation, operation == ACC ? RECORD : 1, n, size, 1, 0});
}

static void sweep_ranks(void) {
  measure(size, (struct Point){ACC, RECORD, BATCH, size, size - 1, 0});
}

static void sweep_threads(void) {
  for (int n = 1; n <= MOST_THREADS; n *= 2)
    measure(n, (struct Point){ACC, RECORD, BATCH, 1, 1, n});
}

int main(int argc, char** argv) {
  static const struct Sweep {
    const char* name;
    void (*run)(void);
    int thread_level;
  } kSweeps[] = {{"size", sweep_size, MPI_THREAD_SINGLE},
                 {"flush", sweep_flush, MPI_THREAD_SINGLE},
                 {"ranks", sweep_ranks, MPI_THREAD_SINGLE},
                 {"threads", sweep_threads, MPI_THREAD_MULTIPLE}};
  const struct Sweep* sweep = NULL;
  for (size_t i = 0; argc == 3 && i < sizeof kSweeps / sizeof *kSweeps; i++)
    if (strcmp(argv[1], kSweeps[i].name) == 0) sweep = &kSweeps[i];
  if (!sweep) {
    fprintf(stderr, "usage: %s size|flush|ranks|threads allocate|create\n", argv[0]);
    return 2;
  }

  int provided;
  MPI_Init_thread(&argc, &argv, sweep->thread_level, &provided);
  if (provided < sweep->thread_level) MPI_Abort(MPI_COMM_WORLD, 2);
  ones = new_filled(CELLS, 1);
  sink = new_filled(CELLS, 0);
  open_ring(argv[2]);
  sweep->run();
  MPI_Win_free(&win);
  MPI_Finalize();
  return 0;
}
