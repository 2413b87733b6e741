/* Programs that deserve a piece of the report's advice: habits NAME [mended]
 * With `mended`, each follows that advice. Rank 0 prints the seconds that it took. */
#include <mpi.h>
#include <stdio.h>
#include <string.h>
#include <time.h>

enum { CELLS = 1 << 16, ROUNDS = 300 };

static int rank, ranks, right, mended;
static MPI_Win win;
static long* cells;
static long got[CELLS];
static const long one = 1;

static void compute(double seconds) {
  const struct timespec pause = {0, (long)(seconds * 1e9)};
  nanosleep(&pause, NULL);
}

static void add(int target, long cell) {
  MPI_Accumulate(&one, 1, MPI_LONG, target, cell % CELLS, 1, MPI_LONG, MPI_SUM, win);
}

static void lone_reads(void) {
  MPI_Win_lock_all(0, win);
  for (int i = 0; i < 20 * ROUNDS; i++) {
    MPI_Get(&got[i], 1, MPI_LONG, right, i, 1, MPI_LONG, win);
    if (!mended) MPI_Win_flush(right, win); /* the slow line */
  }
  MPI_Win_unlock_all(win);
}

static void lone_requests(void) {
  static MPI_Request requests[20 * ROUNDS];
  MPI_Win_lock_all(0, win);
  for (int i = 0; i < 20 * ROUNDS; i++) {
    MPI_Rget(&got[i], 1, MPI_LONG, right, i, 1, MPI_LONG, win, &requests[i]);
    if (!mended) MPI_Wait(&requests[i], MPI_STATUS_IGNORE); /* the slow wait */
  }
  MPI_Waitall(20 * ROUNDS, requests, MPI_STATUSES_IGNORE);
  MPI_Win_unlock_all(win);
}

static void thin_epochs(void) {
  MPI_Win_fence(0, win);
  for (int i = 1; i <= 4 * ROUNDS; i++) {
    add(right, i);
    if (i % (mended ? ROUNDS : 2) == 0) MPI_Win_fence(0, win);
  }
}

static void polled_flags(void) {
  MPI_Win_lock_all(0, win);
  for (long i = 0; i < 2L * ROUNDS; i++) {
    if (i % 2 == rank) {
      add(right, 0);
      if (mended) MPI_Win_flush(right, win);
    }
    while (i % 2 != rank && *(volatile long*)cells <= i / 2) MPI_Win_sync(win);
  }
  MPI_Win_unlock_all(win);
}

static void hot_target(void) {
  static long sums[CELLS];
  MPI_Win_lock_all(0, win);
  for (long i = 0; i < 2000000; i++) {
    if (mended) {
      sums[i % CELLS]++;
    } else {
      add(0, i);
    }
  }
  if (mended) MPI_Accumulate(sums, CELLS, MPI_LONG, 0, 0, CELLS, MPI_LONG, MPI_SUM, win);
  MPI_Win_unlock_all(win);
}

static void flood(void) {
  MPI_Win_lock_all(0, win);
  for (long i = 0; i < 1000000; i++) add(right, i);
  MPI_Win_unlock_all(win);
}

static void long_locks(void) {
  for (int i = 0; i < 10; i++) {
    MPI_Win_lock(mended ? MPI_LOCK_SHARED : MPI_LOCK_EXCLUSIVE, 0, 0, win);
    add(0, 0);
    compute(0.02);
    MPI_Win_unlock(0, win);
  }
}

static void unbalanced(void) {
  for (int i = 0; i < 5; i++) {
    compute(mended ? 0.05 : 0.1 * (rank == 0));
    MPI_Win_fence(0, win);
  }
}

/* Only locks, and one rank comes late to MPI_Win_free. */
static void late_to_free(void) {
  MPI_Win_lock(MPI_LOCK_SHARED, right, 0, win);
  add(right, 0);
  MPI_Win_unlock(right, win);
  compute(0.4 * (rank == 0));
}

/* Both ranks compute, but rank 0 must first read from rank 1. Without an assist thread there, the
 * two compute one after the other. */
static void busy_target(void) {
  MPI_Win_lock_all(MPI_MODE_NOCHECK, win);
  MPI_Barrier(MPI_COMM_WORLD);
  for (int i = 0; rank == 0 && i < 10; i++) {
    MPI_Get(&got[i], 1, MPI_LONG, 1, i, 1, MPI_LONG, win);
    MPI_Win_flush(1, win);
  }
  compute(0.3);
  MPI_Win_unlock_all(win);
}

static void many_windows(void) {
  for (int i = 0; !mended && i < 1000; i++) {
    MPI_Win extra;
    MPI_Win_create(got, 8, 8, MPI_INFO_NULL, MPI_COMM_WORLD, &extra);
    MPI_Win_free(&extra);
  }
}

static void killed(void) {
  lone_reads();
  compute(0.9);
  MPI_Barrier(MPI_COMM_WORLD);
  MPI_Abort(MPI_COMM_WORLD, 3);
}

static void deadlock(void) { rank == 0 ? MPI_Win_fence(0, win) : MPI_Barrier(MPI_COMM_WORLD); }

static void misuse(void) { add(right, 0); }

int main(int argc, char** argv) {
  static const struct {
    const char* name;
    void (*run)(void);
  } habits[] = {{"lone-reads", lone_reads},
                {"lone-requests", lone_requests},
                {"thin-epochs", thin_epochs},
                {"polled-flags", polled_flags},
                {"hot-target", hot_target},
                {"flood", flood},
                {"created", flood},
                {"long-locks", long_locks},
                {"unbalanced", unbalanced},
                {"late-to-free", late_to_free},
                {"busy-target", busy_target},
                {"many-windows", many_windows},
                {"killed", killed},
                {"deadlock", deadlock},
                {"misuse", misuse}};
  static long created[CELLS];
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  right = (rank + 1) % ranks;
  mended = argc > 2;
  if (strcmp(argv[1], "created") == 0 && !mended) {
    MPI_Win_create(cells = created, sizeof created, sizeof *cells, MPI_INFO_NULL, MPI_COMM_WORLD,
                   &win);
  } else {
    MPI_Win_allocate(sizeof created, sizeof *cells, MPI_INFO_NULL, MPI_COMM_WORLD, &cells,
                     &win); /* the window */
  }
  memset(cells, 0, sizeof created);
  MPI_Barrier(MPI_COMM_WORLD);
  const double start = MPI_Wtime();
  for (size_t i = 0; i < sizeof habits / sizeof *habits; i++) {
    if (strcmp(argv[1], habits[i].name) == 0) habits[i].run();
  }
  MPI_Win_free(&win);
  if (rank == 0) printf("%.4f\n", MPI_Wtime() - start);
  MPI_Finalize();
  return 0;
}
