/* sessions SCENARIO: windows of sessions, with and without a world beside them. */
#include <pthread.h>
#include <string.h>

#include "../mpi/support/observe.h"
#include "../mpi/support/window.h"

static int skip(const char* reason) {
  char line[128];
  snprintf(line, sizeof line, "skipped: %s\n", reason);
  fputs(line, stdout); /* in one write, beside the other ranks' */
  return 0;
}

#ifdef MPI_SESSION_NULL

enum { WORDS = 8 };

struct session {
  MPI_Session handle;
  MPI_Comm comm;
};

/* Without a world there is no end_case() to gather the verdicts. */
static void require(bool holds, const char* what) {
  if (holds) return;
  fprintf(stderr, "rank %d: %s\n", rank, what);
  _Exit(1);
}

static struct session open_session(MPI_Info info) {
  struct session session;
  MPI_Group group;
  MPI_Session_init(info, MPI_ERRORS_ARE_FATAL, &session.handle);
  MPI_Group_from_session_pset(session.handle, "mpi://WORLD", &group);
  MPI_Comm_create_from_group(group, "test", MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &session.comm);
  MPI_Group_free(&group);
  MPI_Comm_rank(session.comm, &rank);
  MPI_Comm_size(session.comm, &ranks);
  right = (rank + 1) % ranks;
  return session;
}

static void close_session(struct session* session) {
  MPI_Comm_free(&session->comm);
  MPI_Session_finalize(&session->handle);
}

static struct window window_of(const struct session* session) {
  return open_window_on(session->comm, WORDS * sizeof(double), MPI_INFO_NULL);
}

/* `type` holds `count` doubles. */
static void pass_right(const struct window* window, MPI_Datatype type, int count) {
  static const double values[WORDS] = {1, 2, 3, 4, 5, 6, 7, 8};
  double* cells = memset(window->base, 0, sizeof values);
  MPI_Win_fence(0, window->win);
  MPI_Put(values, 1, type, right, 0, 1, type, window->win);
  MPI_Win_fence(0, window->win);
  for (int i = 0; i < WORDS; i++) require(cells[i] == (i < count ? i + 1 : 0), "a cell is wrong");
}

static MPI_Datatype doubles(int count) {
  MPI_Datatype type;
  MPI_Type_contiguous(count, MPI_DOUBLE, &type);
  MPI_Type_commit(&type);
  return type;
}

static void use_new_window(const struct session* session) {
  struct window window = window_of(session);
  MPI_Datatype type = doubles(3);
  pass_right(&window, type, 3);
  MPI_Type_free(&type);
  close_window(&window);
}

static void overlapping(void) {
  struct session first = open_session(MPI_INFO_NULL), second = open_session(MPI_INFO_NULL);
  use_new_window(&first);
  struct window window = window_of(&second);
  close_session(&first);
  pass_right(&window, MPI_DOUBLE, 1);
  close_window(&window);
  use_new_window(&second);
  close_session(&second);
}

/* The second session's types may get the handles of those that the first one left behind. */
static void one_after_another(void) {
  enum { TYPES = 40 };
  MPI_Datatype types[TYPES];
  struct session session = open_session(MPI_INFO_NULL);
  struct window window = window_of(&session);
  pass_right(&window, doubles(1), 1);
  MPI_Type_create_f90_real(15, MPI_UNDEFINED, types);
  pass_right(&window, types[0], 1);
  close_window(&window);
  close_session(&session);

  session = open_session(MPI_INFO_NULL);
  window = window_of(&session);
  for (int i = 0; i < TYPES; i++) pass_right(&window, types[i] = doubles(WORDS), WORDS);
  for (int i = 0; i < TYPES; i++) MPI_Type_free(&types[i]);
  close_window(&window);
  close_session(&session);
}

static void outlives_world(void) {
  MPI_Init(NULL, NULL);
  struct session session = open_session(MPI_INFO_NULL);
  struct window window = window_of(&session);
  MPI_Datatype type = doubles(2);
  pass_right(&window, type, 2);
  MPI_Finalize();
  pass_right(&window, type, 2);
  use_new_window(&session);
  MPI_Type_free(&type);
  close_window(&window);
  close_session(&session);
}

enum { THREADS = 4, UPDATES = 100000 };

static void* add_ones(void* window) {
  for (int update = 0; update < UPDATES; update++) increment_word(window, right, 0);
  return NULL;
}

static void update_from_threads(const struct session* session) {
  struct window window = window_of(session);
  pthread_t threads[THREADS];
  MPI_Win_lock_all(0, window.win);
  for (int i = 0; i < THREADS; i++) pthread_create(&threads[i], NULL, add_ones, &window);
  for (int i = 0; i < THREADS; i++) pthread_join(threads[i], NULL);
  MPI_Win_unlock_all(window.win);
  settle(&window);
  require(own_word(&window, 0) == (int64_t)THREADS * UPDATES, "updates were lost");
  close_window(&window);
}

static bool grants_threads(const struct session* session) {
#ifdef MPICH_NUMVERSION
  /* A process has one level here, and the sessions of 4.0 claim threads whatever that is. */
  int provided = MPI_THREAD_SINGLE;
  MPI_Query_thread(&provided);
  if (provided != MPI_THREAD_MULTIPLE) return false;
#endif
  char level[32] = "";
  int found = 0;
  MPI_Info info;
  MPI_Session_get_info(session->handle, &info);
  MPI_Info_get(info, "thread_level", sizeof level - 1, level, &found);
  MPI_Info_free(&info);
  return strcmp(level, "MPI_THREAD_MULTIPLE") == 0;
}

/* The engine has started for one thread by the time that a session asks for more. */
static bool later_session_has_threads(void) {
  begin_case(MPI_THREAD_SINGLE);
  struct window first = open_window(WORDS * sizeof(double));
  MPI_Info info = info_with("thread_level", "MPI_THREAD_MULTIPLE");
  struct session session = open_session(info);
  MPI_Info_free(&info);
  const bool granted = grants_threads(&session);
  if (granted) update_from_threads(&session);
  close_session(&session);
  pass_right(&first, MPI_DOUBLE, 1);
  close_window(&first);
  MPI_Finalize();
  return granted;
}

int main(int argc, char** argv) {
  const char* scenario = argc > 1 ? argv[1] : "";
  if (strcmp(scenario, "overlapping") == 0) {
    overlapping();
  } else if (strcmp(scenario, "one-after-another") == 0) {
#if defined(MPICH_NUMVERSION) && MPICH_NUMVERSION < 40100000
    return skip("this MPICH crashes when it is started a second time");
#elif defined(OPEN_MPI)
    return skip("Open MPI 5 at times hangs when it is started a second time, without Sluice too");
#endif
    one_after_another();
  } else if (strcmp(scenario, "outlives-world") == 0) {
    outlives_world();
  } else {
    require(strcmp(scenario, "threads") == 0, "there is no such scenario");
    if (!later_session_has_threads()) return skip("this MPI grants a later session no threads");
  }
  if (rank == 0) puts("ok");
  return 0;
}

#else

int main(void) {
  MPI_Init(NULL, NULL);
  MPI_Finalize();
  return skip("this MPI has no sessions");
}

#endif
