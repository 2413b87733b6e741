/* Passive-target epochs of any kind, on windows with one word for each rank. */
#pragma once

#include "../mpi/support/observe.h"
#include "../mpi/support/scenario.h"

static inline void begin(const struct window* window, enum epoch kind, int target) {
  if (kind == LOCK_ALL) {
    MPI_Win_lock_all(0, window->win);
  } else {
    MPI_Win_lock(kind == SHARED_LOCK ? MPI_LOCK_SHARED : MPI_LOCK_EXCLUSIVE, target, 0,
                 window->win);
  }
}

static inline void end(const struct window* window, enum epoch kind, int target) {
  kind == LOCK_ALL ? MPI_Win_unlock_all(window->win) : MPI_Win_unlock(target, window->win);
}

/* The same as begin(), but the lock has been granted when it returns. Gives the target's word. */
static inline int64_t acquire(const struct window* window, enum epoch kind, int target) {
  begin(window, kind, target);
  return get_word(window, target, 0);
}

static inline int64_t read_under(const struct window* window, enum epoch kind, int target) {
  const int64_t word = acquire(window, kind, target);
  end(window, kind, target);
  return word;
}

static inline void write_exclusively(const struct window* window, int target, int64_t value) {
  begin(window, EXCLUSIVE_LOCK, target);
  put_word(window, target, 0, value);
  end(window, EXCLUSIVE_LOCK, target);
}
