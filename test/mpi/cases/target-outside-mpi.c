/* A passive-target epoch must finish while the target is outside MPI. The target only watches its
 * memory, for a flag that each origin sets after its epoch has ended. Beyond MPI-3.1, which lets
 * the epoch wait for the target's next MPI call.
 * Reports: mpi-forum/mpi-issues#635, pmodels/armci-mpi#4. */
#include <sched.h>

#include "../support/scenario.h"

enum { HOME = 0 };
enum { VISITS, FINISHED, FIRST_VALUE };

static void visit_home(const struct window* window) {
  MPI_Win_lock(MPI_LOCK_SHARED, HOME, 0, window->win);
  expect_at_most(fetch_word(window, HOME, VISITS, MPI_SUM, 1), ranks - 2, "ticket");
  put_word(window, HOME, FIRST_VALUE + rank, 10 * rank);
  expect(get_word(window, HOME, FIRST_VALUE + rank), 10 * rank, "value read back");
  MPI_Win_unlock(HOME, window->win);

  MPI_Win_lock(MPI_LOCK_EXCLUSIVE, HOME, 0, window->win);
  increment_word(window, HOME, FINISHED);
  MPI_Win_unlock(HOME, window->win);
}

static void visits(void) {
  struct window window = open_window(8 * (FIRST_VALUE + ranks));
  if (rank == HOME) {
    while (own_word(&window, FINISHED) < ranks - 1) sched_yield();
    expect(own_word(&window, VISITS), ranks - 1, "visits");
    for (int origin = 1; origin < ranks; origin++)
      expect(own_word(&window, FIRST_VALUE + origin), 10 * origin, "word of rank %d", origin);
  } else {
    visit_home(&window);
  }
  close_window(&window);
}

int main(int argc, char** argv) {
  static const struct scenario scenarios[] = {{"visits", visits}, {NULL, NULL}};
  return run_scenarios(argc, argv, scenarios);
}
