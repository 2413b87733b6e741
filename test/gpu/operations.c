/* Operations with buffers in GPU memory. All of this runs on a real GPU too. */
#include <pthread.h>
#include <string.h>

#include "gpu.h"

enum call { PUT, GET, ACCUMULATE, GET_ACCUMULATE, CALLS };

/* One datatype for the origin and the result, and one for the target, over `bytes` of memory. */
struct shape {
  const char* name;
  size_t bytes;
  MPI_Op op;
  int count;
  MPI_Datatype type;
  int target_count;
  MPI_Datatype target_type;
};

static void issue(enum call call, const struct shape* shape, const char* origin, char* result,
                  MPI_Aint at, MPI_Win win) {
  const int count = shape->count, target_count = shape->target_count;
  MPI_Datatype type = shape->type, target_type = shape->target_type;
  if (call == PUT) MPI_Put(origin, count, type, right, at, target_count, target_type, win);
  if (call == GET) MPI_Get(result, count, type, right, at, target_count, target_type, win);
  if (call == ACCUMULATE)
    MPI_Accumulate(origin, count, type, right, at, target_count, target_type, shape->op, win);
  if (call == GET_ACCUMULATE)
    MPI_Get_accumulate(origin, count, type, result, count, type, right, at, target_count,
                       target_type, shape->op, win);
}

static char* pattern(size_t bytes, int seed) {
  char* memory = zeroed(bytes, 1);
  for (size_t i = 0; i < bytes; i++) memory[i] = (char)((i * 7 + i / 251 + seed) % 61);
  return memory;
}

/* Each call is made twice on equal data: from the host into the window's first half, and from the
 * GPU into its second. All bytes must agree after it, those in the datatypes' gaps too. */
static void compare_with_host(struct shape shape, enum memory kind) {
  static int turn;
  const size_t bytes = shape.bytes;
  struct window window = open_window(2 * (MPI_Aint)bytes);
  char *origin = pattern(bytes, rank), *result = pattern(bytes, 9), *seen = zeroed(bytes, 1);
  char *gpu_origin = gpu_allocate(kind, bytes), *gpu_result = gpu_allocate(kind, bytes);
  gpu_write(gpu_origin, origin, bytes);
  gpu_write(gpu_result, result, bytes);
  char* const own = window.base;
  for (enum call call = PUT; call < CALLS; call++) {
    char* start = pattern(bytes, 20 + (int)call);
    memcpy(own, start, bytes);
    memcpy(own + bytes, start, bytes);
    const enum epoch epoch = turn++ % EPOCH_KINDS;
    begin_ring_epoch(&window, epoch);
    issue(call, &shape, origin, result, window.starts[right], window.win);
    issue(call, &shape, turn % 3 == 0 && call == GET_ACCUMULATE ? origin : gpu_origin, gpu_result,
          window.starts[right] + (MPI_Aint)bytes, window.win);
    end_ring_epoch(&window, epoch);
    gpu_read(seen, gpu_result, bytes);
    expect(memcmp(own, start, bytes) != 0, call != GET, "%s: call %d wrote", shape.name, call);
    expect(memcmp(own, own + bytes, bytes) == 0, true, "%s: the target after call %d", shape.name,
           call);
    expect(memcmp(seen, result, bytes) == 0, true, "%s: the result after call %d", shape.name,
           call);
    free(start);
  }
  gpu_free(kind, gpu_origin);
  gpu_free(kind, gpu_result);
  free(origin);
  free(result);
  free(seen);
  close_window(&window);
}

/* The long ones take several chunks, whose ends fall inside blocks and between a pair's members. */
static void datatypes(void) {
  enum { LONG = 150001, PAIRS = 100000 };
  MPI_Datatype types[4];
  MPI_Type_vector(LONG / 7, 7, 9, MPI_INT64_T, &types[0]);
  MPI_Type_indexed(4, (int[]){3, 1, 2, 2}, (int[]){9, 1, 20, 4}, MPI_INT32_T, &types[1]);
  MPI_Type_indexed(4, (int[]){2, 2, 2, 2}, (int[]){30, 20, 10, 0}, MPI_INT32_T, &types[2]);
  MPI_Type_vector(PAIRS / 2, 2, 3, MPI_SHORT_INT, &types[3]);
  for (int i = 0; i < 4; i++) MPI_Type_commit(&types[i]);
  const struct shape shapes[] = {
      {"one word", 8, MPI_SUM, 1, MPI_INT64_T, 1, MPI_INT64_T},
      {"bytes", 77, MPI_BXOR, 75, MPI_BYTE, 75, MPI_BYTE},
      {"long", 8L * LONG, MPI_SUM, LONG, MPI_INT64_T, LONG, MPI_INT64_T},
      {"strided origin", 11L * LONG / 8 * 8, MPI_SUM, 1, types[0], LONG / 7 * 7, MPI_INT64_T},
      {"strided target", 11L * LONG / 8 * 8, MPI_REPLACE, LONG / 7 * 7, MPI_INT64_T, 1, types[0]},
      {"irregular", 512, MPI_MAX, 3, types[1], 3, types[2]},
      {"descending", 512, MPI_SUM, 2, types[2], 16, MPI_INT32_T},
      {"one pair", 16, MPI_MAXLOC, 1, MPI_DOUBLE_INT, 1, MPI_DOUBLE_INT},
      {"pairs", 12L * PAIRS, MPI_MAXLOC, PAIRS, MPI_SHORT_INT, 1, types[3]},
  };
  for (size_t i = 0; i < sizeof shapes / sizeof *shapes; i++) compare_with_host(shapes[i], DEVICE);
  compare_with_host(shapes[5], MANAGED);
  for (int i = 0; i < 4; i++) MPI_Type_free(&types[i]);
}

/* The runtime is loaded in the middle of an epoch, if this scenario is the first. */
static void late_runtime(void) {
  struct window window = open_window(16);
  MPI_Win_lock_all(0, window.win);
  increment_word(&window, right, 0);
  int64_t* word = gpu_allocate(DEVICE, 8);
  gpu_set_word(word, 41);
  MPI_Accumulate(word, 1, MPI_INT64_T, right, word_at(&window, right, 0), 1, MPI_INT64_T, MPI_SUM,
                 window.win);
  MPI_Win_flush(right, window.win);
  expect(get_word(&window, right, 0), 42, "the sum");
  MPI_Win_unlock_all(window.win);
  gpu_free(DEVICE, word);
  close_window(&window);
}

enum { ROUNDS = 50, SWAPS = 10 };

/* Word 0 of rank 0 counts by fetch-and-op, and word 1 by compare-and-swap. */
static void* count_up(void* shared) {
  const struct window* window = shared;
  int64_t* words = gpu_allocate(DEVICE, 24);
  int64_t last = -1;
  for (int round = 0; round < ROUNDS; round++) {
    gpu_set_word(&words[0], 1);
    int64_t* result = &words[round % 2];
    MPI_Fetch_and_op(&words[0], result, MPI_INT64_T, 0, word_at(window, 0, 0), MPI_SUM,
                     window->win);
    round % 3 ? MPI_Win_flush_local(0, window->win) : MPI_Win_flush_all(window->win);
    expect_at_least(gpu_word(result), last + 1, "a fetched count");
    last = gpu_word(result);
  }
  for (int64_t expected = 0, swaps = 0; swaps < SWAPS;) {
    gpu_write(words, (int64_t[]){expected + 1, expected, -1}, 24);
    MPI_Compare_and_swap(&words[0], &words[1], &words[2], MPI_INT64_T, 0, word_at(window, 0, 1),
                         window->win);
    MPI_Win_flush(0, window->win);
    swaps += gpu_word(&words[2]) == expected;
    expected = gpu_word(&words[2]);
  }
  gpu_free(DEVICE, words);
  return NULL;
}

/* The amount is the number of threads. */
static void atomics(void) {
  pthread_t others[4];
  const long threads = amount_or(1);
  struct window window = open_window(16);
  gpu_free(DEVICE, gpu_allocate(DEVICE, 8));
  MPI_Win_lock_all(0, window.win);
  for (int i = 1; i < threads; i++) pthread_create(&others[i], NULL, count_up, &window);
  count_up(&window);
  for (int i = 1; i < threads; i++) pthread_join(others[i], NULL);
  MPI_Win_unlock_all(window.win);
  settle(&window);
  if (rank == 0) {
    expect(own_word(&window, 0), ranks * threads * ROUNDS, "the count by fetch-and-op");
    expect(own_word(&window, 1), ranks * threads * SWAPS, "the count by compare-and-swap");
  }
  close_window(&window);
}

/* A request's end alone completes its buffers. The second size has a short last chunk. */
static void requests(void) {
  enum { MOST = (1 << 16) + 3 };
  struct window window = open_window(8L * MOST);
  int64_t *origin = gpu_allocate(DEVICE, 8L * MOST), *result = gpu_allocate(DEVICE, 8L * MOST);
  const MPI_Aint at = window.starts[right];
  MPI_Win_lock_all(0, window.win);
  for (int count = 1; count <= MOST; count += MOST - 1) {
    MPI_Request request;
    int64_t *last_origin = &origin[count - 1], *last_result = &result[count - 1];
    gpu_set_word(last_origin, 5);
    MPI_Rput(origin, count, MPI_INT64_T, right, at, count, MPI_INT64_T, window.win, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    gpu_set_word(last_origin, 2);
    MPI_Win_flush(right, window.win);
    MPI_Raccumulate(origin, count, MPI_INT64_T, right, at, count, MPI_INT64_T, MPI_SUM, window.win,
                    &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    MPI_Rget_accumulate(origin, count, MPI_INT64_T, result, count, MPI_INT64_T, right, at, count,
                        MPI_INT64_T, MPI_SUM, window.win, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    expect(gpu_word(last_result), 7, "the last of %d words that were fetched", count);
    MPI_Win_flush(right, window.win);
    MPI_Rget(result, count, MPI_INT64_T, right, at, count, MPI_INT64_T, window.win, &request);
    for (int done = 0; !done;) MPI_Test(&request, &done, MPI_STATUS_IGNORE);
    expect(gpu_word(last_result), 9, "the last of %d words that were got", count);
    gpu_set_word(last_result, -1);
    MPI_Win_flush(right, window.win);
    expect(gpu_word(last_result), -1, "a result that was overwritten after its request");
  }
  MPI_Win_unlock_all(window.win);
  gpu_free(DEVICE, origin);
  gpu_free(DEVICE, result);
  close_window(&window);
}

/* Gets return before their lock is granted, as with host buffers. Rank 1 must be on another host.
 */
static void gets_do_not_wait(void) {
  struct window window = open_window(8);
  int64_t* words = gpu_allocate(DEVICE, 16);
  if (rank == 1) MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 1, 0, window.win);
  MPI_Barrier(MPI_COMM_WORLD);
  MPI_Request request = MPI_REQUEST_NULL;
  if (rank == 0) {
    const MPI_Aint at = window.starts[1];
    MPI_Win_lock(MPI_LOCK_SHARED, 1, 0, window.win);
    MPI_Get(&words[0], 1, MPI_INT64_T, 1, at, 1, MPI_INT64_T, window.win);
    MPI_Rget(&words[1], 1, MPI_INT64_T, 1, at, 1, MPI_INT64_T, window.win, &request);
  }
  MPI_Barrier(MPI_COMM_WORLD);
  if (rank == 1) put_word(&window, 1, 0, 3);
  if (rank <= 1) MPI_Win_unlock(1, window.win);
  if (rank == 0) expect(gpu_word(&words[0]) + gpu_word(&words[1]), 6, "the two results");
  MPI_Wait(&request, MPI_STATUS_IGNORE);
  gpu_free(DEVICE, words);
  close_window(&window);
}

/* Pinned memory is the host's, so it may be a window, and is not staged. */
static void pinned(void) {
  int64_t* words = gpu_allocate(PINNED, 16);
  const long long staged = counter("staged_bytes");
  MPI_Win win;
  MPI_Win_create(words, 8, 8, MPI_INFO_NULL, MPI_COMM_WORLD, &win);
  words[1] = rank + 1;
  MPI_Win_fence(0, win);
  MPI_Put(&words[1], 1, MPI_INT64_T, right, 0, 1, MPI_INT64_T, win);
  MPI_Win_fence(0, win);
  expect(words[0], left + 1, "the word");
  expect(counter("staged_bytes"), staged, "staged bytes");
  int64_t* word = gpu_allocate(DEVICE, 8);
  MPI_Win_fence(0, win);
  MPI_Put(word, 1, MPI_INT64_T, right, 0, 1, MPI_INT64_T, win);
  MPI_Win_fence(0, win);
  expect(counter("staged_bytes"), staged + 8, "staged bytes after a put from the GPU");
  MPI_Win_free(&win);
  gpu_free(DEVICE, word);
  gpu_free(PINNED, words);
}

int main(int argc, char** argv) {
  static const struct scenario scenarios[] = {
      {"late-runtime", late_runtime},
      {"datatypes", datatypes},
      {"atomics", atomics},
      {"requests", requests},
      {"pinned", pinned},
      {"gets-do-not-wait", gets_do_not_wait},
      {NULL, NULL},
  };
  return run_scenarios(argc, argv, scenarios);
}
