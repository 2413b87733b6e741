/* An Open MPI that was configured otherwise than the headers say. Sluice must decline, and leave
 * the window to another component. */
#include <string.h>

#include "../mpi/support/observe.h"
#include "opal/class/opal_object.h"

extern opal_class_t ompi_win_t_class;

int main(void) {
  ompi_win_t_class.cls_sizeof += 16;
  begin_case(MPI_THREAD_SINGLE);
  void* base;
  MPI_Win win;
  PMPI_Win_allocate_shared(8, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &base, &win);
  expect(strlen(hint(win, "sluice_version")), 0, "length of Sluice's version");
  MPI_Win_free(&win);
  return end_case();
}
