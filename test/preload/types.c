/* Datatypes that a window meets for the first time. */
#include <pthread.h>

#include "../mpi/support/observe.h"
#include "../mpi/support/scenario.h"

static const int64_t values[] = {7, -1, 9, -1, 11};

/* The first of `values`, and the one `apart` after it. */
static MPI_Datatype two_words(int apart) {
  MPI_Datatype type;
  MPI_Type_vector(2, 1, apart, MPI_INT64_T, &type);
  MPI_Type_commit(&type);
  return type;
}

static void put_two_words(const struct window* window, MPI_Datatype type, long word) {
  MPI_Put(values, 1, type, right, word_at(window, right, word), 2, MPI_INT64_T, window->win);
}

static void expect_two_words(const struct window* window, long word, int apart) {
  expect(own_word(window, word), values[0], "word %ld", word);
  expect(own_word(window, word + 1), values[apart], "word %ld", word + 1);
}

static void* duplicate_world(void* copy) {
  MPI_Comm_dup(MPI_COMM_WORLD, copy);
  return NULL;
}

/* The other ranks join the duplication only after the put, so the put must not wait for it. */
static void put_beside_duplication(bool in_thread) {
  struct window window = open_window(2 * sizeof(int64_t));
  MPI_Comm copy;
  MPI_Request request = MPI_REQUEST_NULL;
  pthread_t thread = pthread_self();
  MPI_Win_lock_all(0, window.win);
  if (rank > 0) MPI_Recv(NULL, 0, MPI_BYTE, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  if (in_thread) {
    pthread_create(&thread, NULL, duplicate_world, &copy);
    pause_ms(100);
  } else {
    MPI_Comm_idup(MPI_COMM_WORLD, &copy, &request);
    for (int done = 0, tests = 0; tests < 100; tests++)
      MPI_Test(&request, &done, MPI_STATUS_IGNORE);
  }
  MPI_Datatype type = two_words(2);
  put_two_words(&window, type, 0);
  MPI_Win_unlock_all(window.win);
  for (int other = 1; rank == 0 && other < ranks; other++)
    MPI_Send(NULL, 0, MPI_BYTE, other, 0, MPI_COMM_WORLD);
  if (in_thread) pthread_join(thread, NULL);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
  settle(&window);
  expect_two_words(&window, 0, 2);
  MPI_Type_free(&type);
  MPI_Comm_free(&copy);
  close_window(&window);
}

static void beside_idup(void) { put_beside_duplication(false); }
static void beside_dup_thread(void) { put_beside_duplication(true); }

/* Each type gets the handle of the one before, which had another shape. */
static void fresh_type_per_put(void) {
  enum { PUTS = 500 };
  struct window window = open_window(2 * sizeof(int64_t) * PUTS);
  begin_ring_epoch(&window, LOCK_ALL);
  for (int i = 0; i < PUTS; i++) {
    MPI_Datatype type = two_words(i % 2 ? 2 : 4);
    put_two_words(&window, type, 2L * i);
    MPI_Type_free(&type);
  }
  end_ring_epoch(&window, LOCK_ALL);
  for (int i = 0; i < PUTS; i++) expect_two_words(&window, 2L * i, i % 2 ? 2 : 4);
  close_window(&window);
}

/* Each is used twice. The second round has the first one's handles, for other shapes. */
static void many_live_types(void) {
  enum { TYPES = 20000 };
  static MPI_Datatype types[TYPES];
  struct window window = open_window(4 * sizeof(int64_t) * TYPES);
  for (int apart = 2; apart <= 4; apart += 2) {
    begin_ring_epoch(&window, FENCE);
    for (int i = 0; i < TYPES; i++) types[i] = two_words(apart);
    for (int i = 0; i < 2 * TYPES; i++) put_two_words(&window, types[i % TYPES], 2L * i);
    for (int i = 0; i < TYPES; i++) MPI_Type_free(&types[i]);
    end_ring_epoch(&window, FENCE);
    for (int i = 0; i < 2 * TYPES; i++) expect_two_words(&window, 2L * i, apart);
  }
  close_window(&window);
}

static void add_twice(const void* operand, MPI_Datatype type, long word, struct window* window) {
  for (int i = 0; i < 2; i++)
    MPI_Accumulate(operand, 1, type, right, word_at(window, right, word), 1, type, MPI_SUM,
                   window->win);
}

static void renamed_predefined(void) {
  struct window window = open_window(4 * sizeof(int64_t));
  const int32_t integer = 21;
  const double real = 1.25, complex[] = {1, 2};
  MPI_Type_set_name(MPI_INTEGER, "MPI_REAL");
  MPI_Type_set_name(MPI_REAL8, "energy");
  MPI_Type_set_name(MPI_COMPLEX16, "");
  begin_ring_epoch(&window, FENCE);
  add_twice(&integer, MPI_INTEGER, 0, &window);
  add_twice(&real, MPI_REAL8, 1, &window);
  add_twice(complex, MPI_COMPLEX16, 2, &window);
  end_ring_epoch(&window, FENCE);
  expect(*(int32_t*)window.base, 42, "the integer");
  expect(((double*)window.base)[1], 2.5, "the real");
  expect(((double*)window.base)[3], 4, "the imaginary part");
  close_window(&window);
}

/* MPICH has no such type beyond double precision. */
static void f90_long_double(void) {
  MPI_Datatype type = MPI_DOUBLE;
  long double wide = 1.25L;
  const double narrow = 1.25;
#ifdef OPEN_MPI
  MPI_Type_create_f90_real(18, MPI_UNDEFINED, &type);
#else
  MPI_Type_create_f90_real(15, MPI_UNDEFINED, &type);
#endif
  int bytes = 0;
  MPI_Type_size(type, &bytes);
  struct window window = open_window(sizeof wide);
  begin_ring_epoch(&window, FENCE);
  add_twice(bytes == sizeof wide ? (const void*)&wide : &narrow, type, 0, &window);
  end_ring_epoch(&window, FENCE);
  expect(bytes == sizeof wide ? *(long double*)window.base : *(double*)window.base, 2.5, "the sum");
  close_window(&window);
}

static int errors_handled;

/* NOLINTNEXTLINE(readability-non-const-parameter): MPI's signature */
static void count_error(MPI_Win* win, int* code, ...) {
  (void)win, (void)code;
  errors_handled++;
}

static void not_committed(void) {
  struct window window = open_window(2 * sizeof(int64_t));
  MPI_Errhandler handler;
  MPI_Datatype type;
  MPI_Type_vector(2, 1, 2, MPI_INT64_T, &type);
  MPI_Win_set_errhandler(window.win, MPI_ERRORS_RETURN);
  begin_ring_epoch(&window, FENCE);
  expect_class(MPI_Put(values, 1, type, right, 0, 2, MPI_INT64_T, window.win), MPI_ERR_TYPE,
               "a put");
  MPI_Win_create_errhandler(count_error, &handler);
  MPI_Win_set_errhandler(window.win, handler);
  MPI_Errhandler_free(&handler);
  put_two_words(&window, type, 0);
  expect(errors_handled, 1, "calls of the error handler");
  MPI_Win_fence(0, window.win);
  MPI_Type_commit(&type);
  put_two_words(&window, type, 0);
  end_ring_epoch(&window, FENCE);
  expect_two_words(&window, 0, 2);
  MPI_Type_free(&type);
  close_window(&window);
}

int main(int argc, char** argv) {
  static const struct scenario scenarios[] = {
      {"beside-idup", beside_idup},
      {"beside-dup-thread", beside_dup_thread},
      {"fresh-type-per-put", fresh_type_per_put},
      {"many-live-types", many_live_types},
      {"renamed-predefined", renamed_predefined},
      {"f90-long-double", f90_long_double},
      {"not-committed", not_committed},
      {NULL, NULL},
  };
  return run_scenarios(argc, argv, scenarios);
}
