/* Times OpenSHMEM's small operations and checks their results. Each PE works on its right
 * neighbour. Prints "WORKLOAD microseconds-per-operation" for each, then "ok". */
#include <dlfcn.h>
#include <shmem.h>

#include "harness.h"

enum { BATCH = 512, ROUNDS = 40, FETCHES = 2000 };

static long counter; /* symmetric static data, outside the heap */

/* Open MPI unloads the components that it did not select. */
static int served_by_sluice(void) {
  return dlopen("mca_spml_sluice.so", RTLD_LAZY | RTLD_NOLOAD) != NULL;
}

static void report(const char* name, double start, long operations) {
  shmem_barrier_all();
  if (shmem_my_pe() == 0) printf("%s %.4f\n", name, 1e6 * (now() - start) / (double)operations);
}

int main(void) {
  shmem_init();
  if (shmem_my_pe() == 0) print_server(served_by_sluice());
  int right = (shmem_my_pe() + 1) % shmem_n_pes();
  long *sums = shmem_calloc(BATCH, sizeof(long)), *stores = shmem_calloc(BATCH, sizeof(long));
  require(shmem_long_atomic_fetch(&counter, right) == 0, "first contact");
  shmem_barrier_all();

  double start = now();
  for (long i = 0; i < FETCHES; i++)
    require(shmem_long_atomic_fetch_add(&counter, 1, right) == i, "fetch-add");
  report("fetch_add_latency", start, FETCHES);

  start = now();
  for (int round = 1; round <= ROUNDS; round++) {
    for (int i = 0; i < BATCH; i++) shmem_long_atomic_add(&sums[i * 37 % BATCH], 1, right);
    shmem_quiet();
  }
  report("add_rate", start, BATCH * ROUNDS);

  start = now();
  for (int round = 1; round <= ROUNDS; round++) {
    for (int i = 0; i < BATCH; i++) shmem_long_p(&stores[i * 37 % BATCH], round, right);
    shmem_quiet();
  }
  report("put_rate", start, BATCH * ROUNDS);

  for (int i = 0; i < BATCH; i++) require(sums[i] == ROUNDS && stores[i] == ROUNDS, "add or put");
  shmem_barrier_all();
  if (shmem_my_pe() == 0) puts("ok");
  shmem_finalize();
  return 0;
}
