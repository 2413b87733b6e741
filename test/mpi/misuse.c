/* Each misuse must give its error class through the window's handler, print a message that names
 * the window and the call, write nothing, and leave the window usable. */
#include <string.h>
#include <unistd.h>

#include "support/observe.h"
#include "support/scenario.h"

enum { WORDS = 2048, BYTES = 8 * WORDS };

static struct window window;
static MPI_Win win;
static int64_t source[WORDS], result[WORDS];
static int handler_calls, real_stderr;
static FILE* captured;

static void count_call(MPI_Win* failed, int* code, ...) {
  (void)failed;
  (void)code;
  handler_calls++;
}

static void capture(void) {
  handler_calls = 0;
  captured = tmpfile();
  real_stderr = dup(STDERR_FILENO);
  dup2(fileno(captured), STDERR_FILENO);
}

/* `call` is NULL for errors that Open MPI's bindings catch, which print nothing. */
static void expect_refusal(int code, int error_class, const char* call, const char* what) {
  char message[1024] = "", start[128];
  dup2(real_stderr, STDERR_FILENO);
  close(real_stderr);
  rewind(captured);
  message[fread(message, 1, sizeof message - 1, captured)] = '\0';
  fclose(captured);
  expect_class(code, error_class, what);
  expect(handler_calls, 1, "calls of the handler for %s", what);
  if (!call) return;
  const size_t length = snprintf(start, sizeof start, "sluice: rank %d: window \"ledger\": %.*s",
                                 rank, (int)strcspn(call, "("), call);
  const char* found = strstr(message, start);
  const char* cause = found ? strstr(found + length, ": ") : NULL;
  expect(cause && strlen(cause) > 10, true, "message '%s' explains %s", message, what);
}

#define REFUSED(class, call) (capture(), expect_refusal(call, class, #call, #call))
#define REFUSED_BY_BINDING(class, call) (capture(), expect_refusal(call, class, NULL, #call))
#define ACCEPTED(call) expect(call, MPI_SUCCESS, "%s", #call)

static int or_flush(int code, int target) {
  return code != MPI_SUCCESS ? code : MPI_Win_flush(target, win);
}

/* Only the owner of a dynamic window knows its bounds, so the error may come with the flush. */
#define OUT_OF_RANGE(target, call)                                      \
  (capture(), expect_refusal(or_flush(call, target), MPI_ERR_RMA_RANGE, \
                             flavor == DYNAMIC ? "MPI_" : #call, #call))

static void watch(MPI_Win watched) {
  MPI_Errhandler handler;
  MPI_Win_create_errhandler(count_call, &handler);
  MPI_Win_set_errhandler(watched, handler);
  MPI_Errhandler_free(&handler);
  MPI_Win_set_name(watched, "ledger");
}

static void begin_with(MPI_Info info) {
  window = open_window_on(MPI_COMM_WORLD, BYTES, info);
  win = window.win;
  watch(win);
  for (int i = 0; i < WORDS; i++) source[i] = -1;
}

static void begin(void) { begin_with(MPI_INFO_NULL); }

static void end_after(int kinds_of_epoch) {
  handler_calls = 0;
  for (int kind = 0; kind < kinds_of_epoch; kind++) {
    begin_ring_epoch(&window, kind);
    increment_word(&window, right, 0);
    end_ring_epoch(&window, kind);
  }
  expect(handler_calls, 0, "errors in proper epochs");
  for (int i = 0; i < WORDS; i++)
    expect(own_word(&window, i), i ? 0 : kinds_of_epoch, "word %d", i);
  close_window(&window);
}

static void end(void) {
  MPI_Barrier(MPI_COMM_WORLD);
  end_after(EPOCH_KINDS);
}

static void refuse_operations_on(int target) {
  const MPI_Aint at = window.starts[target];
  MPI_Datatype word = MPI_INT64_T;
  MPI_Request request;
  const int sync = MPI_ERR_RMA_SYNC;
  REFUSED(sync, MPI_Put(source, 1, word, target, at, 1, word, win));
  REFUSED(sync, MPI_Get(result, 1, word, target, at, 1, word, win));
  REFUSED(sync, MPI_Accumulate(source, 1, word, target, at, 1, word, MPI_SUM, win));
  REFUSED(sync,
          MPI_Get_accumulate(source, 1, word, result, 1, word, target, at, 1, word, MPI_SUM, win));
  REFUSED(sync, MPI_Fetch_and_op(source, result, word, target, at, MPI_SUM, win));
  REFUSED(sync, MPI_Compare_and_swap(source, source, result, word, target, at, win));
  REFUSED(sync, MPI_Rput(source, 1, word, target, at, 1, word, win, &request));
  REFUSED(sync, MPI_Rget(result, 1, word, target, at, 1, word, win, &request));
  REFUSED(sync, MPI_Raccumulate(source, 1, word, target, at, 1, word, MPI_SUM, win, &request));
  REFUSED(sync, MPI_Rget_accumulate(source, 1, word, result, 1, word, target, at, 1, word, MPI_SUM,
                                    win, &request));
  REFUSED(sync, MPI_Win_flush(target, win));
  REFUSED(sync, MPI_Win_flush_local(target, win));
  REFUSED(sync, MPI_Win_unlock(target, win));
}

static void outside_an_epoch(void) {
  int flag;
  begin();
  refuse_operations_on(right);
  for (enum epoch kind = FENCE; kind < EPOCH_KINDS; kind++) {
    begin_ring_epoch(&window, kind);
    if (kind != FENCE && kind != LOCK_ALL) refuse_operations_on(rank); /* not in this epoch */
    end_ring_epoch(&window, kind);
    refuse_operations_on(right);
  }
  REFUSED(MPI_ERR_RMA_SYNC, MPI_Win_flush_all(win));
  REFUSED(MPI_ERR_RMA_SYNC, MPI_Win_flush_local_all(win));
  REFUSED(MPI_ERR_RMA_SYNC, MPI_Win_unlock_all(win));
  REFUSED(MPI_ERR_RMA_SYNC, MPI_Win_complete(win));
  REFUSED(MPI_ERR_RMA_SYNC, MPI_Win_wait(win));
  REFUSED(MPI_ERR_RMA_SYNC, MPI_Win_test(win, &flag));
  end();
}

static void clashing_epochs(void) {
  begin();
  for (enum epoch kind = PSCW; kind < EPOCH_KINDS; kind++) {
    begin_ring_epoch(&window, kind);
    REFUSED(MPI_ERR_RMA_SYNC, MPI_Win_lock(MPI_LOCK_SHARED, right, 0, win));
    REFUSED(MPI_ERR_RMA_SYNC, MPI_Win_lock(MPI_LOCK_EXCLUSIVE, right, 0, win));
    REFUSED(MPI_ERR_RMA_SYNC, MPI_Win_lock_all(0, win));
    REFUSED(MPI_ERR_RMA_SYNC, MPI_Win_start(MPI_GROUP_EMPTY, 0, win));
    REFUSED(MPI_ERR_RMA_SYNC, MPI_Win_fence(0, win));
    if (kind != LOCK_ALL) REFUSED(MPI_ERR_RMA_SYNC, MPI_Win_free(&win));
    if (kind == PSCW) REFUSED(MPI_ERR_RMA_SYNC, MPI_Win_post(MPI_GROUP_EMPTY, 0, win));
    if (kind != PSCW) REFUSED(MPI_ERR_RMA_SYNC, MPI_Win_complete(win));
    if (kind == LOCK_ALL) REFUSED(MPI_ERR_RMA_SYNC, MPI_Win_unlock(right, win));
    if (kind != LOCK_ALL) REFUSED(MPI_ERR_RMA_SYNC, MPI_Win_unlock_all(win));
    end_ring_epoch(&window, kind);
  }
  begin_ring_epoch(&window, FENCE);
  MPI_Get(result, 1, MPI_INT64_T, right, window.starts[right], 1, MPI_INT64_T, win);
  REFUSED(MPI_ERR_RMA_SYNC, MPI_Win_lock(MPI_LOCK_SHARED, right, 0, win));
  REFUSED(MPI_ERR_RMA_SYNC, MPI_Win_flush(right, win));
  end_ring_epoch(&window, FENCE);
  end();
}

static void refuse_ranges_on(int target) {
  const MPI_Aint start = window.starts[target], last = start + BYTES - 8;
  MPI_Datatype word = MPI_INT64_T, wide, backward, ragged;
  MPI_Type_vector(2, 1, WORDS, word, &wide);
  MPI_Type_vector(2, 1, -1, word, &backward);
  MPI_Type_indexed(3, (int[]){1, 2, 1}, (int[]){1, 4, WORDS}, word, &ragged);
  MPI_Type_commit(&ragged);
  MPI_Type_commit(&wide);
  MPI_Type_commit(&backward);
  OUT_OF_RANGE(target, MPI_Put(source, 2, word, target, last, 2, word, win));
  OUT_OF_RANGE(target, MPI_Put(source, 1, word, target, last + 1, 1, word, win));
  OUT_OF_RANGE(target, MPI_Put(source, 1, word, target, INT64_MAX - 3, 1, word, win));
  OUT_OF_RANGE(target, MPI_Put(source, WORDS, word, target, start + 8, WORDS, word, win));
  OUT_OF_RANGE(target, MPI_Put(source, 2, word, target, start, 1, wide, win));
  OUT_OF_RANGE(target, MPI_Put(source, 2, word, target, start, 1, backward, win));
  OUT_OF_RANGE(target, MPI_Put(source, 4, word, target, start, 1, ragged, win));
  OUT_OF_RANGE(target, MPI_Get_accumulate(source, WORDS, word, result, WORDS, word, target,
                                          start + 8, WORDS, word, MPI_SUM, win));
  OUT_OF_RANGE(target, MPI_Get(result, 2, word, target, last, 2, word, win));
  OUT_OF_RANGE(target, MPI_Get(result, WORDS, word, target, start + 8, WORDS, word, win));
  OUT_OF_RANGE(target, MPI_Accumulate(source, 2, word, target, last, 2, word, MPI_SUM, win));
  OUT_OF_RANGE(target, MPI_Get_accumulate(source, 2, word, result, 2, word, target, start, 1, wide,
                                          MPI_SUM, win));
  OUT_OF_RANGE(target, MPI_Fetch_and_op(source, result, word, target, last + 8, MPI_SUM, win));
  OUT_OF_RANGE(target, MPI_Compare_and_swap(source, source, result, word, target, last + 4, win));
  ACCEPTED(or_flush(MPI_Get(result, 2, word, target, start + 8, 1, backward, win), target));
  ACCEPTED(or_flush(MPI_Get(result, 1, word, target, last, 1, word, win), target));
  MPI_Type_free(&ragged);
  MPI_Type_free(&wide);
  MPI_Type_free(&backward);
}

static void out_of_range(void) {
  begin();
  MPI_Win_lock_all(0, win);
  refuse_ranges_on(right);
  refuse_ranges_on(rank);
  ACCEPTED(MPI_Win_unlock_all(win));
  end();
}

/* 2^61 units of 8 bytes wrap round to offset 0. */
static void displacement_that_wraps(void) {
  begin();
  MPI_Win_create(window.base, BYTES, 8, MPI_INFO_NULL, MPI_COMM_WORLD, &win);
  watch(win);
  MPI_Win_lock_all(0, win);
  OUT_OF_RANGE(right,
               MPI_Put(source, 1, MPI_INT64_T, right, (MPI_Aint)1 << 61, 1, MPI_INT64_T, win));
  MPI_Win_unlock_all(win);
  MPI_Win_free(&win);
  end();
}

static void user_op(void* in, void* in_out, int* count, MPI_Datatype* type) {
  (void)in, (void)in_out, (void)count, (void)type;
  abort();
}

static void types_and_ops(void) {
  begin();
  const MPI_Aint at = window.starts[right];
  MPI_Datatype word = MPI_INT64_T, pair;
  MPI_Op own_op;
  MPI_Op_create(user_op, true, &own_op);
  MPI_Type_contiguous(2, word, &pair);
  MPI_Type_commit(&pair);
  MPI_Win_lock_all(0, win);
  REFUSED(MPI_ERR_TRUNCATE, MPI_Put(source, 2, word, right, at, 1, word, win));
  REFUSED(MPI_ERR_TRUNCATE, MPI_Get(result, 1, word, right, at, 1, pair, win));
  REFUSED(MPI_ERR_TRUNCATE, MPI_Accumulate(source, 3, word, right, at, 1, pair, MPI_SUM, win));
  REFUSED(MPI_ERR_TRUNCATE,
          MPI_Get_accumulate(source, 2, word, result, 1, word, right, at, 2, word, MPI_SUM, win));
  REFUSED(MPI_ERR_TYPE,
          MPI_Compare_and_swap(source, source, result, MPI_C_FLOAT_COMPLEX, right, at, win));
  REFUSED(MPI_ERR_TYPE, MPI_Compare_and_swap(source, source, result, pair, right, at, win));
  REFUSED(MPI_ERR_TYPE, MPI_Fetch_and_op(source, result, pair, right, at, MPI_SUM, win));
  REFUSED(MPI_ERR_OP, MPI_Fetch_and_op(source, result, MPI_DOUBLE, right, at, MPI_BXOR, win));
  REFUSED(MPI_ERR_OP, MPI_Fetch_and_op(source, result, word, right, at, MPI_MAXLOC, win));
  REFUSED(MPI_ERR_OP, MPI_Fetch_and_op(source, result, MPI_2INT, right, at, MPI_SUM, win));
  REFUSED(MPI_ERR_OP,
          MPI_Fetch_and_op(source, result, MPI_C_FLOAT_COMPLEX, right, at, MPI_MAX, win));
  REFUSED(MPI_ERR_OP, MPI_Fetch_and_op(source, result, word, right, at, own_op, win));
  REFUSED_BY_BINDING(
      MPI_ERR_OP, MPI_Accumulate(source, 1, MPI_DOUBLE, right, at, 1, MPI_DOUBLE, MPI_BAND, win));
  REFUSED_BY_BINDING(MPI_ERR_OP, MPI_Accumulate(source, 1, word, right, at, 1, word, own_op, win));
  ACCEPTED(MPI_Win_unlock_all(win));
  MPI_Type_free(&pair);
  MPI_Op_free(&own_op);
  end();
}

static void bad_ranks(void) {
  begin();
  MPI_Win_lock_all(0, win);
  REFUSED(MPI_ERR_RANK, MPI_Win_flush(ranks, win));
  REFUSED(MPI_ERR_RANK, MPI_Win_flush_local(-77, win));
  REFUSED_BY_BINDING(MPI_ERR_RANK, MPI_Put(source, 1, MPI_INT, ranks, 0, 1, MPI_INT, win));
  ACCEPTED(MPI_Win_unlock_all(win));
  REFUSED_BY_BINDING(MPI_ERR_RANK, MPI_Win_lock(MPI_LOCK_SHARED, ranks, 0, win));
  end();
}

static void attachments(void) {
  begin();
  char* base = window.base;
  if (flavor == DYNAMIC) {
    REFUSED(MPI_ERR_RMA_ATTACH, MPI_Win_attach(win, base, BYTES));
    REFUSED(MPI_ERR_RMA_ATTACH, MPI_Win_attach(win, base + 8, 8));
    REFUSED(MPI_ERR_RMA_ATTACH, MPI_Win_attach(win, base + BYTES - 1, 2));
    ACCEPTED(MPI_Win_attach(win, &result[1], 8));
    REFUSED(MPI_ERR_RMA_ATTACH, MPI_Win_attach(win, result, 24));
    ACCEPTED(MPI_Win_detach(win, &result[1]));
    REFUSED(MPI_ERR_RMA_RANGE, MPI_Win_detach(win, &result[1]));
    REFUSED(MPI_ERR_RMA_RANGE, MPI_Win_detach(win, base + 8));
  } else {
    REFUSED(MPI_ERR_RMA_FLAVOR, MPI_Win_attach(win, result, 8));
    REFUSED(MPI_ERR_RMA_FLAVOR, MPI_Win_detach(win, base));
  }
  end();
}

/* The origin has used the region before, so it may remember a remote key for it. */
static void detached_region(void) {
  if (flavor != DYNAMIC) return;
  begin();
  const MPI_Aint at = window.starts[right];
  MPI_Win_lock_all(0, win);
  ACCEPTED(
      or_flush(MPI_Get(result, WORDS, MPI_INT64_T, right, at, WORDS, MPI_INT64_T, win), right));
  MPI_Barrier(MPI_COMM_WORLD);
  MPI_Win_detach(win, window.base);
  MPI_Barrier(MPI_COMM_WORLD);
  OUT_OF_RANGE(right, MPI_Put(source, WORDS, MPI_INT64_T, right, at, WORDS, MPI_INT64_T, win));
  OUT_OF_RANGE(right, MPI_Put(source, 1, MPI_INT64_T, right, at, 1, MPI_INT64_T, win));
  ACCEPTED(MPI_Win_unlock_all(win));
  MPI_Barrier(MPI_COMM_WORLD);
  MPI_Win_attach(win, window.base, BYTES);
  end();
}

static void locks_ruled_out(void) {
  MPI_Info info = info_with("no_locks", "true");
  begin_with(info);
  MPI_Info_free(&info);
  REFUSED(MPI_ERR_RMA_SYNC, MPI_Win_lock(MPI_LOCK_SHARED, right, 0, win));
  REFUSED(MPI_ERR_RMA_SYNC, MPI_Win_lock(MPI_LOCK_EXCLUSIVE, right, 0, win));
  REFUSED(MPI_ERR_RMA_SYNC, MPI_Win_lock_all(0, win));
  end_after(PSCW + 1);
}

/* Under the default handler, the job must end. */
static void fatal(void) {
  window = open_window(8);
  MPI_Win_set_name(window.win, "ledger");
  if (rank == 0) increment_word(&window, right, 0);
  close_window(&window);
}

int main(int argc, char** argv) {
  static const struct scenario scenarios[] = {
      {"outside-an-epoch", outside_an_epoch},
      {"clashing-epochs", clashing_epochs},
      {"out-of-range", out_of_range},
      {"displacement-that-wraps", displacement_that_wraps},
      {"types-and-ops", types_and_ops},
      {"bad-ranks", bad_ranks},
      {"attachments", attachments},
      {"detached-region", detached_region},
      {"locks-ruled-out", locks_ruled_out},
      {"fatal", fatal},
      {NULL, NULL},
  };
  return run_scenarios(argc, argv, scenarios);
}
