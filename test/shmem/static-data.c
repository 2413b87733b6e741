/* Static data keep every store that a thread of the program makes during shmem_init.
 * Reports: open-mpi/ompi#14376, open-mpi/ompi#3108. */
#include <pthread.h>
#include <shmem.h>
#include <stdio.h>
#include <unistd.h>

#include "../mpi/support/observe.h"

static struct {
  volatile long steps;
  long ballast[1 << 24]; /* so that a copy would take long */
} data;
static _Atomic int stop;

static void* count_steps(void* taken) {
  long steps = 0;
  for (; !stop; steps++) {
    data.steps++;
    usleep(200);
  }
  *(long*)taken = steps;
  return NULL;
}

int main(void) {
  int provided;
  long taken = 0;
  pthread_t thread;
  pthread_create(&thread, NULL, count_steps, &taken);
  shmem_init_thread(SHMEM_THREAD_FUNNELED, &provided);
  stop = 1;
  pthread_join(thread, NULL);
  const int pe = shmem_my_pe(), other = (pe + 1) % shmem_n_pes();
  data.ballast[1] = pe;
  const long long gets = counter("gets");
  shmem_barrier_all();
  const bool right_values = data.steps == taken && shmem_long_g(&data.ballast[1], other) == other;
  if (!right_values || counter("gets") == gets) {
    fprintf(stderr, "PE %d counted %ld of %ld steps\n", pe, data.steps, taken);
    shmem_global_exit(1);
  }
  shmem_finalize();
  if (pe == 0) puts("ok");
  return 0;
}
