/* Threads that MPI has granted lose no update, whatever a tool asks for. */
#include <pthread.h>

#include "support/scenario.h"

enum { THREADS = 4, UPDATES = 300000 };

static void* add_ones(void* window) {
  for (int update = 0; update < UPDATES; update++) increment_word(window, right, 0);
  return NULL;
}

static void update_from_threads(MPI_Comm comm) {
  struct window window = open_window_on(comm, 8, MPI_INFO_NULL);
  MPI_Win_lock_all(0, window.win);
  pthread_t threads[THREADS];
  for (int i = 0; i < THREADS; i++) pthread_create(&threads[i], NULL, add_ones, &window);
  for (int i = 0; i < THREADS; i++) pthread_join(threads[i], NULL);
  MPI_Win_unlock_all(window.win);
  settle(&window);
  expect(own_word(&window, 0), THREADS * UPDATES, "sum");
  close_window(&window);
}

/* Comes before the first window. */
static void tool_asks_for_one_thread(void) {
  int granted;
  MPI_T_init_thread(MPI_THREAD_SINGLE, &granted);
  update_from_threads(MPI_COMM_WORLD);
  MPI_T_finalize();
}

int main(int argc, char** argv) {
  static const struct scenario scenarios[] = {
      {"tool-asks-for-one-thread", tool_asks_for_one_thread},
      {NULL, NULL},
  };
  return run_scenarios(argc, argv, scenarios);
}
