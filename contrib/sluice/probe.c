/* The MPI job behind `sluice doctor` (sluice-probe check) and `sluice tune` (sluice-probe measure
 * SECONDS). It prints lines of the form `sluice-fact RANK KEY VALUE`. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "job.h"

enum { WINDOW_BYTES = 4 << 20 };

typedef enum { ACCUMULATE, FETCH, PUT, GET } Call;

typedef struct {
  const char* name;
  Call call;
  int bytes;
  int calls_per_flush;
} Workload;

static const Workload workloads[] = {
    {"accumulate-20", ACCUMULATE, 20, 20000}, {"accumulate-64k", ACCUMULATE, 64 << 10, 16},
    {"fetch-and-flush", FETCH, 4, 1},         {"put-4k", PUT, 4 << 10, 256},
    {"put-64k", PUT, 64 << 10, 32},           {"put-1M", PUT, 1 << 20, 4},
    {"get-16k", GET, 16 << 10, 64},           {"get-1M", GET, 1 << 20, 4},
};

static int rank, ranks;
static int exposed[WINDOW_BYTES / sizeof(int)], local[WINDOW_BYTES / sizeof(int)];

/* Asks the library that this process has loaded, which ucx_info on the PATH need not match. */
static void tell_ucx_version(void) {
  void* library = dlopen("libucp.so.0", RTLD_LAZY | RTLD_NOLOAD);
  if (!library) return;
  const char* (*version)(void);
  *(void**)&version = dlsym(library, "ucp_get_version_string");
  tell(rank, "ucx", version());
  dlclose(library);
}

static void check(MPI_Win win, int target) {
  const int addend = rank + 1;
  int sum = 0;
  MPI_Accumulate(&addend, 1, MPI_INT, target, 0, 1, MPI_INT, MPI_SUM, win);
  MPI_Accumulate(&addend, 1, MPI_INT, target, 0, 1, MPI_INT, MPI_SUM, win);
  MPI_Fetch_and_op(NULL, &sum, MPI_INT, target, 0, MPI_NO_OP, win);
  MPI_Win_flush(target, win);
  tell(rank, "exchange", sum == 2 * addend ? "right" : "wrong");
  tell_network();
  tell_ucx_version();
}

static void issue_and_flush(const Workload* workload, MPI_Win win, int target) {
  const int count = workload->bytes / (int)sizeof(int);
  for (int i = 0; i < workload->calls_per_flush; i++) {
    const int at = i * count;
    switch (workload->call) {
      case ACCUMULATE:
        MPI_Accumulate(local + at, count, MPI_INT, target, at, count, MPI_INT, MPI_SUM, win);
        break;
      case FETCH: MPI_Fetch_and_op(local, local + 1, MPI_INT, target, at, MPI_SUM, win); break;
      case PUT: MPI_Put(local + at, count, MPI_INT, target, at, count, MPI_INT, win); break;
      case GET: MPI_Get(local + at, count, MPI_INT, target, at, count, MPI_INT, win); break;
    }
  }
  MPI_Win_flush(target, win);
}

/* Tells the calls a second that all ranks complete together. */
static void measure(const Workload* workload, MPI_Win win, int target, double seconds) {
  issue_and_flush(workload, win, target); /* connects, registers and touches pages */
  MPI_Barrier(MPI_COMM_WORLD);
  const double start = MPI_Wtime();
  double calls = 0, elapsed;
  do {
    issue_and_flush(workload, win, target);
    calls += workload->calls_per_flush;
    elapsed = MPI_Wtime() - start;
  } while (elapsed < seconds);
  double rate = calls / elapsed;
  MPI_Allreduce(MPI_IN_PLACE, &rate, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
  if (rank != 0) return;
  char value[64];
  snprintf(value, sizeof value, "%s %g", workload->name, rate);
  tell(rank, "rate", value);
}

int main(int argc, char** argv) {
  const int checking = argc == 2 && strcmp(argv[1], "check") == 0;
  if (!checking && !(argc == 3 && strcmp(argv[1], "measure") == 0)) {
    fputs("usage: sluice-probe check | measure SECONDS\n", stderr);
    return 2;
  }
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  int hosts;
  const int target = choose_target(&hosts);
  if (rank == 0) tell(rank, "spread", hosts > 1 ? "hosts" : ranks > 1 ? "host" : "rank");

  /* Peers cannot map the memory of a created window, so batches flow within a host too. */
  MPI_Win win;
  MPI_Win_create(exposed, sizeof exposed, sizeof(int), MPI_INFO_NULL, MPI_COMM_WORLD, &win);
  tell_sluice_version(rank, win);
  MPI_Win_lock_all(0, win);
  if (checking) {
    check(win, target);
  } else {
    for (size_t i = 0; i < sizeof workloads / sizeof *workloads; i++)
      measure(&workloads[i], win, target, strtod(argv[2], NULL));
  }
  MPI_Win_unlock_all(win);
  MPI_Win_free(&win);
  MPI_Finalize();
  return 0;
}
