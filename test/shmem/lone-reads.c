/* Waits for each of its gets. test/tools builds it, and starts it with `sluice run`. */
#include <shmem.h>

int main(void) {
  shmem_init();
  const int other = 1 - shmem_my_pe();
  long* cell = shmem_calloc(1, sizeof *cell);
  shmem_long_p(cell, 1, other);
  shmem_barrier_all();
  long sum = 0;
  for (int i = 0; i < 6000; i++) sum += shmem_long_g(cell, other); /* the slow line */
  const int mended = shmem_malloc(0) == NULL;
  shmem_finalize();
  return sum != 6000 || !mended;
}
