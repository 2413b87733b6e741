/* What surrounds the operations: pointers, fork, Open MPI's collectives and MPI's windows. */
#include <shmemx.h>
#include <sys/wait.h>
#include <unistd.h>

#include "harness.h"

extern char __executable_start, end; /* from the linker */
static long initialized = 1234;

static void pointers(void* area, void* other_area) {
  const char* sharing = getenv("OMPI_MCA_osc_sluice_shared_memory");
  gethostname(other_area, 63);
  shmem_barrier_all();
  for (int pe = 0; pe < ranks; pe++) {
    char host[64];
    shmem_getmem(host, other_area, sizeof host, pe);
    const bool in_heap = (char*)area < &__executable_start || (char*)area >= &end;
    const bool near =
        in_heap && !(sharing && strcmp(sharing, "false") == 0) && strcmp(host, other_area) == 0;
    long* cell = shmem_ptr((long*)area + rank, pe);
    REQUIRE((cell != NULL) == (near || pe == rank));
    REQUIRE(shmem_addr_accessible(area, pe));
    REQUIRE(shmem_long_g(&initialized, pe) == 1234);
    cell ? (void)(*cell = rank + 1) : shmem_long_p((long*)area + rank, rank + 1, pe);
  }
  shmem_barrier_all();
  for (int pe = 0; pe < ranks; pe++) REQUIRE(((long*)area)[pe] == pe + 1);
}

static void forks(void* area, void* other_area) {
  (void)area, (void)other_area;
  volatile long* variable = &initialized;
  const pid_t child = fork();
  if (child == 0) _exit((*variable)++ == 1234 ? 7 : 1);
  int status = 0;
  REQUIRE(waitpid(child, &status, 0) == child && WEXITSTATUS(status) == 7);
  REQUIRE(*variable == 1234);
}

static long* fresh_sync(void) {
  static long sync[SHMEM_SYNC_SIZE];
  shmem_barrier_all();
  for (int i = 0; i < SHMEM_SYNC_SIZE; i++) sync[i] = SHMEM_SYNC_VALUE;
  shmem_barrier_all();
  return sync;
}

static void collectives(void* area, void* other_area) {
  static long work[SHMEM_REDUCE_MIN_WRKDATA_SIZE + 2];
  long* from = area;
  long* into = other_area;
  for (int i = 0; i < ranks; i++) from[i] = 100 * rank + i;

  shmem_long_sum_to_all(into, from, 1, 0, 0, ranks, work, fresh_sync());
  REQUIRE(*into == 50L * ranks * (ranks - 1));
  shmem_broadcast64(into, from, 1, ranks - 1, 0, 0, ranks, fresh_sync());
  REQUIRE(rank == ranks - 1 || *into == 100L * (ranks - 1));
  shmem_fcollect64(into, from, 1, 0, 0, ranks, fresh_sync());
  for (int pe = 0; pe < ranks; pe++) REQUIRE(into[pe] == 100L * pe);
  shmem_alltoall64(into, from, 1, 0, 0, ranks, fresh_sync());
  for (int pe = 0; pe < ranks; pe++) REQUIRE(into[pe] == 100L * pe + rank);
  shmem_collect64(into, from, rank + 1, 0, 0, ranks, fresh_sync());
  for (int pe = 0, at = 0; pe < ranks; pe++) {
    for (int i = 0; i <= pe; i++) REQUIRE(into[at++] == 100L * pe + i);
  }

  long* arrivals = from + ranks;
  shmem_barrier_all();
  shmemx_alltoall_global_nb(into, from, sizeof *from, arrivals);
  shmem_long_wait_until(arrivals, SHMEM_CMP_EQ, ranks);
  for (int pe = 0; pe < ranks; pe++) REQUIRE(into[pe] == 100L * pe + rank);
}

/* One engine counts both. The window lies on symmetric memory. */
static void with_mpi(void* area, void* other_area) {
  MPI_Win win;
  MPI_Win_create(area, sizeof(long), 1, MPI_INFO_NULL, MPI_COMM_WORLD, &win);
  REQUIRE(*hint(win, "sluice_version"));
  const long long before = counter("accumulates");
  const long one = 1;
  MPI_Win_lock_all(0, win);
  for (int i = 0; i < 100; i++) {
    MPI_Accumulate(&one, 1, MPI_LONG, right, 0, 1, MPI_LONG, MPI_SUM, win);
    shmem_long_atomic_add(other_area, 2, left);
  }
  MPI_Win_unlock_all(win);
  REQUIRE(counter("accumulates") == before + 200);
  MPI_Win_free(&win);
  shmem_barrier_all();
  REQUIRE(shmem_long_g(area, right) == 100 && *(long*)other_area == 200);
}

const struct scenario runtime_scenarios[] = {{"pointers", pointers},
                                             {"forks", forks},
                                             {"collectives", collectives},
                                             {"with-mpi", with_mpi},
                                             {0}};
