#include "window.h"

#include <string.h>

enum flavor flavor;

struct window open_window(MPI_Aint bytes) {
  return open_window_on(MPI_COMM_WORLD, bytes, MPI_INFO_NULL);
}

struct window open_window_on(MPI_Comm comm, MPI_Aint bytes, MPI_Info info) {
  int members;
  MPI_Comm_size(comm, &members);
  struct window window = {.comm = comm, .starts = zeroed(members, sizeof(MPI_Aint))};
  MPI_Aint start = 0;
  if (flavor == CREATE) {
    window.base = zeroed(bytes, 1);
    MPI_Win_create(window.base, bytes, 1, info, comm, &window.win);
  } else if (flavor == DYNAMIC) {
    window.base = zeroed(bytes, 1);
    MPI_Win_create_dynamic(info, comm, &window.win);
    MPI_Win_attach(window.win, window.base, bytes);
    MPI_Get_address(window.base, &start);
  } else {
    (flavor == SHARED ? MPI_Win_allocate_shared : MPI_Win_allocate)(bytes, 1, info, comm,
                                                                    &window.base, &window.win);
    if (bytes > 0) memset(window.base, 0, bytes);
  }
  /* Also keeps peers from writing before the memory is zeroed. */
  MPI_Allgather(&start, 1, MPI_AINT, window.starts, 1, MPI_AINT, comm);
  return window;
}

void close_window(struct window* window) {
  expect(MPI_Win_free(&window->win), MPI_SUCCESS, "MPI_Win_free");
  if (flavor == CREATE || flavor == DYNAMIC) free(window->base);
  free(window->starts);
}

MPI_Aint word_at(const struct window* window, int target, long word) {
  return window->starts[target] + word * (MPI_Aint)sizeof(int64_t);
}

void increment_word(const struct window* window, int target, long word) {
  static const int64_t one = 1;
  MPI_Accumulate(&one, 1, MPI_INT64_T, target, word_at(window, target, word), 1, MPI_INT64_T,
                 MPI_SUM, window->win);
}

int64_t fetch_word(const struct window* window, int target, long word, MPI_Op op, int64_t operand) {
  int64_t old = -1;
  MPI_Fetch_and_op(&operand, &old, MPI_INT64_T, target, word_at(window, target, word), op,
                   window->win);
  MPI_Win_flush(target, window->win);
  return old;
}

int64_t get_word(const struct window* window, int target, long word) {
  int64_t value = -1;
  MPI_Get(&value, 1, MPI_INT64_T, target, word_at(window, target, word), 1, MPI_INT64_T,
          window->win);
  MPI_Win_flush(target, window->win);
  return value;
}

void put_word(const struct window* window, int target, long word, int64_t value) {
  MPI_Put(&value, 1, MPI_INT64_T, target, word_at(window, target, word), 1, MPI_INT64_T,
          window->win);
  MPI_Win_flush(target, window->win);
}

int64_t own_word(const struct window* window, long word) {
  return __atomic_load_n((int64_t*)window->base + word, __ATOMIC_ACQUIRE);
}

void settle(const struct window* window) {
  int self;
  MPI_Comm_rank(window->comm, &self);
  MPI_Barrier(window->comm);
  MPI_Win_lock(MPI_LOCK_SHARED, self, 0, window->win);
  MPI_Win_unlock(self, window->win);
}

MPI_Group group_of(const struct window* window, int count, const int* members) {
  MPI_Group all, group;
  MPI_Win_get_group(window->win, &all);
  MPI_Group_incl(all, count, members, &group);
  MPI_Group_free(&all);
  return group;
}

void begin_ring_epoch(const struct window* window, enum epoch kind) {
  int self, members;
  MPI_Comm_rank(window->comm, &self);
  MPI_Comm_size(window->comm, &members);
  const int origin = (self + members - 1) % members, target = (self + 1) % members;
  if (kind == FENCE) {
    MPI_Win_fence(MPI_MODE_NOPRECEDE, window->win);
  } else if (kind == PSCW) {
    MPI_Group origins = group_of(window, 1, &origin), targets = group_of(window, 1, &target);
    MPI_Win_post(origins, 0, window->win);
    MPI_Win_start(targets, 0, window->win);
    MPI_Group_free(&origins);
    MPI_Group_free(&targets);
  } else {
    MPI_Barrier(window->comm);
    if (kind == LOCK_ALL)
      MPI_Win_lock_all(0, window->win);
    else
      MPI_Win_lock(kind == SHARED_LOCK ? MPI_LOCK_SHARED : MPI_LOCK_EXCLUSIVE, target, 0,
                   window->win);
  }
}

void end_ring_epoch(const struct window* window, enum epoch kind) {
  int self, members;
  MPI_Comm_rank(window->comm, &self);
  MPI_Comm_size(window->comm, &members);
  if (kind == FENCE) {
    MPI_Win_fence(MPI_MODE_NOSUCCEED, window->win);
  } else if (kind == PSCW) {
    MPI_Win_complete(window->win);
    MPI_Win_wait(window->win);
  } else {
    if (kind == LOCK_ALL)
      MPI_Win_unlock_all(window->win);
    else
      MPI_Win_unlock((self + 1) % members, window->win);
    settle(window);
  }
}
