/* Windows made, used and freed in a loop must keep working, and must not pile up file
 * descriptors or memory. The limits on growth are beyond MPI-3.1 and are measured through POSIX.
 * Report: open-mpi/ompi#13171. */
#include <string.h>
#include <sys/resource.h>

#include "../support/observe.h"

enum { WARM_UP = 10, CYCLES = 60, BYTES = 256 * 1024 };
enum { SPARE_DESCRIPTORS = 8, SPARE_KIB = 4096 };

static long peak_resident_kib(void) {
  struct rusage usage;
  getrusage(RUSAGE_SELF, &usage);
  return usage.ru_maxrss;
}

static void use_one_window(int cycle) {
  static int own_memory[BYTES / sizeof(int)];
  int *base = own_memory, value = cycle * ranks + rank + 1;
  MPI_Win win;
  if (cycle % 2)
    MPI_Win_allocate(BYTES, sizeof(int), MPI_INFO_NULL, MPI_COMM_WORLD, &base, &win);
  else
    MPI_Win_create(base, BYTES, sizeof(int), MPI_INFO_NULL, MPI_COMM_WORLD, &win);
  memset(base, 0, BYTES);
  MPI_Win_fence(0, win);
  MPI_Put(&value, 1, MPI_INT, right, cycle, 1, MPI_INT, win);
  MPI_Win_fence(0, win);
  expect(base[cycle], cycle * ranks + left + 1, "value in cycle %d", cycle);
  MPI_Win_free(&win);
}

int main(void) {
  begin_case(MPI_THREAD_SINGLE);
  for (int cycle = 0; cycle < WARM_UP; cycle++) use_one_window(cycle);
  long descriptors_before = open_descriptors(), kib_before = peak_resident_kib();
  for (int cycle = 0; cycle < CYCLES; cycle++) use_one_window(cycle);
  long descriptors = open_descriptors() - descriptors_before;
  long kib = peak_resident_kib() - kib_before;

  expect(descriptors <= SPARE_DESCRIPTORS, 1, "%ld more descriptors is within the limit",
         descriptors);
  expect(kib <= SPARE_KIB, 1, "%ld KiB more memory is within the limit", kib);
  return end_case();
}
