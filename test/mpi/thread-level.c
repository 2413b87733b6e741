/* Threads that MPI has granted lose no update, whatever a tool or another session asks for. */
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

/* The engine has started for one thread by then. Open MPI 4 has no sessions. */
static void later_session_asks_for_threads(void) {
  struct window first = open_window(8);
#if OMPI_MAJOR_VERSION >= 5
  MPI_Info info;
  MPI_Session session;
  MPI_Group world;
  MPI_Comm comm;
  MPI_Info_create(&info);
  MPI_Info_set(info, "thread_level", "MPI_THREAD_MULTIPLE");
  MPI_Session_init(info, MPI_ERRORS_ARE_FATAL, &session);
  MPI_Group_from_session_pset(session, "mpi://WORLD", &world);
  MPI_Comm_create_from_group(world, "thread-level", MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &comm);
  update_from_threads(comm);
  MPI_Comm_free(&comm);
  MPI_Group_free(&world);
  MPI_Session_finalize(&session);
  MPI_Info_free(&info);
#endif
  begin_ring_epoch(&first, LOCK_ALL);
  increment_word(&first, right, 0);
  end_ring_epoch(&first, LOCK_ALL);
  expect(own_word(&first, 0), 1, "word of the first window");
  close_window(&first);
}

int main(int argc, char** argv) {
  static const struct scenario scenarios[] = {
      {"tool-asks-for-one-thread", tool_asks_for_one_thread},
      {"later-session-asks-for-threads", later_session_asks_for_threads},
      {NULL, NULL},
  };
  return run_scenarios(argc, argv, scenarios);
}
