/* An accumulate must read its operand where the origin datatype points, also when that type is
 * a single contiguous element lying some way past the buffer address.
 * Report: open-mpi/ompi#14181. */
#include "../support/check.h"

enum { CELLS = 12 };

static double operand(int origin, int cell) { return 100.0 * (origin + 1) + cell; }

static MPI_Datatype one_double_at(int index) {
  MPI_Datatype type;
  MPI_Type_create_indexed_block(1, 1, &index, MPI_DOUBLE, &type);
  MPI_Type_commit(&type);
  return type;
}

int main(void) {
  begin_case(MPI_THREAD_SINGLE);
  double cells[CELLS] = {0}, source[CELLS];
  MPI_Datatype pick[CELLS];
  for (int i = 0; i < CELLS; i++) {
    source[i] = operand(rank, i);
    pick[i] = one_double_at(i);
  }
  MPI_Win win;
  MPI_Win_create(cells, sizeof cells, sizeof(double), MPI_INFO_NULL, MPI_COMM_WORLD, &win);

  /* Every rank adds its array, reversed, to every window. */
  MPI_Win_lock_all(0, win);
  for (int target = 0; target < ranks; target++)
    for (int i = 0; i < CELLS; i++)
      MPI_Accumulate(source, 1, pick[i], target, 0, 1, pick[CELLS - 1 - i], MPI_SUM, win);
  MPI_Win_unlock_all(win);
  MPI_Win_free(&win);

  for (int i = 0; i < CELLS; i++) {
    double sum = 0;
    for (int origin = 0; origin < ranks; origin++) sum += operand(origin, CELLS - 1 - i);
    expect(cells[i], sum, "cell %d", i);
    MPI_Type_free(&pick[i]);
  }
  return end_case();
}
