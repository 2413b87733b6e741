/* A zeroed window of the current flavor, addressed in bytes. */
#pragma once

#include "check.h"

#ifdef __cplusplus
extern "C" {
#endif

enum flavor { CREATE, ALLOCATE, DYNAMIC, SHARED };
extern enum flavor flavor;

struct window {
  MPI_Win win;
  MPI_Comm comm;
  void* base;
  MPI_Aint* starts; /* by rank: what to add to an offset; zero unless the window is dynamic */
};

struct window open_window(MPI_Aint bytes);
struct window open_window_on(MPI_Comm comm, MPI_Aint bytes, MPI_Info info);
void close_window(struct window* window);

/* The displacement of a 64-bit word. */
MPI_Aint word_at(const struct window* window, int target, long word);

/* Operations on one 64-bit word. The last three flush. */
void increment_word(const struct window* window, int target, long word);
int64_t fetch_word(const struct window* window, int target, long word, MPI_Op op, int64_t operand);
int64_t get_word(const struct window* window, int target, long word);
void put_word(const struct window* window, int target, long word, int64_t value);

/* A load of one's own word that the compiler repeats. */
int64_t own_word(const struct window* window, long word);

/* Collective: lets the caller load what epochs that have ended left in its memory. */
void settle(const struct window* window);

MPI_Group group_of(const struct window* window, int count, const int* members);

/* Opens an access epoch to the right and an exposure epoch to the left, in every way there is. */
enum epoch { FENCE, PSCW, EXCLUSIVE_LOCK, SHARED_LOCK, LOCK_ALL, EPOCH_KINDS };
void begin_ring_epoch(const struct window* window, enum epoch kind);
/* After this, the caller may load what its left local peer wrote. */
void end_ring_epoch(const struct window* window, enum epoch kind);

#ifdef __cplusplus
}
#endif
