#include "check.h"

#include <stdarg.h>

enum { PRINTED_FAILURES = 8 };

int rank, ranks, left, right;
static _Atomic int failures;
static char context[96];

void begin_case(int thread_level) {
  int provided;
  MPI_Init_thread(NULL, NULL, thread_level, &provided);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  if (ranks < 2 || provided < thread_level) {
    fprintf(stderr, "needs at least 2 ranks and thread level %d\n", thread_level);
    MPI_Abort(MPI_COMM_WORLD, 2);
  }
  left = (rank + ranks - 1) % ranks;
  right = (rank + 1) % ranks;
}

void set_context(const char* scenario, const char* variant) {
  snprintf(context, sizeof context, "%s, %s: ", scenario, variant);
}

void expect(long double got, long double want, const char* format, ...) {
  if (got == want || ++failures > PRINTED_FAILURES) return;
  char what[512];
  va_list args;
  va_start(args, format);
  vsnprintf(what, sizeof what, format, args);
  va_end(args);
  fprintf(stderr, "rank %d: %s%s: got %.20Lg, expected %.20Lg\n", rank, context, what, got, want);
}

void expect_at_most(long double got, long double most, const char* what) {
  if (got > most) expect(got, most, "%s is too high", what);
}

void expect_at_least(long double got, long double least, const char* what) {
  if (got < least) expect(got, least, "%s is too low", what);
}

void expect_class(int code, int error_class, const char* what) {
  int got;
  MPI_Error_class(code, &got);
  expect(got, error_class, "error class of %s", what);
}

int end_case(void) {
  int total = failures;
  MPI_Allreduce(MPI_IN_PLACE, &total, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
  MPI_Finalize();
  if (rank == 0 && total == 0) puts("ok");
  return total != 0;
}

void* zeroed(size_t count, size_t size) {
  void* memory = calloc(count ? count : 1, size);
  if (!memory) {
    perror("calloc");
    abort();
  }
  return memory;
}
