/* Making and freeing windows: communicators, sizes, units and attributes. */
#include <string.h>

#include "support/observe.h"
#include "support/scenario.h"

/* Each member tells the next its world rank, in every kind of epoch. */
static void pass_world_ranks(MPI_Comm comm) {
  int self, members;
  MPI_Comm_rank(comm, &self);
  MPI_Comm_size(comm, &members);
  const int next = (self + 1) % members;
  int64_t mine = rank + 1, expected;
  MPI_Sendrecv(&mine, 1, MPI_INT64_T, next, 0, &expected, 1, MPI_INT64_T,
               (self + members - 1) % members, 0, comm, MPI_STATUS_IGNORE);
  struct window window = open_window_on(comm, 8 * EPOCH_KINDS, MPI_INFO_NULL);
  for (enum epoch kind = FENCE; kind < EPOCH_KINDS; kind++) {
    begin_ring_epoch(&window, kind);
    MPI_Put(&mine, 1, MPI_INT64_T, next, word_at(&window, next, kind), 1, MPI_INT64_T, window.win);
    end_ring_epoch(&window, kind);
    expect(own_word(&window, kind), expected, "sender in epoch %d of %d members", kind, members);
  }
  close_window(&window);
}

static void communicators(void) {
  const int splits[][2] = {{0, -rank},        {rank % 2, rank},       {rank % 2, -rank},
                           {rank / 2, rank},  {0, rank * rank % 5},   {rank, 0},
                           {rank == 1, rank}, {0, (rank + 1) % ranks}};
  MPI_Comm comm;
  for (size_t i = 0; i < sizeof splits / sizeof *splits; i++) {
    MPI_Comm_split(MPI_COMM_WORLD, splits[i][0], splits[i][1], &comm);
    pass_world_ranks(comm);
    MPI_Comm_free(&comm);
  }
  MPI_Comm_dup(MPI_COMM_WORLD, &comm);
  pass_world_ranks(comm);
  MPI_Comm_free(&comm);
  pass_world_ranks(MPI_COMM_SELF);
}

/* Ranks that have made different numbers of windows must still agree on the next one. */
static void uneven_histories(void) {
  struct window* own = zeroed(rank + 1, sizeof *own);
  for (int i = 0; i <= rank; i++) own[i] = open_window_on(MPI_COMM_SELF, 8, MPI_INFO_NULL);
  close_window(&own[0]);
  pass_world_ranks(MPI_COMM_WORLD);
  for (int i = 1; i <= rank; i++) close_window(&own[i]);
  free(own);
}

static void communicator_freed_first(void) {
  MPI_Comm comm;
  MPI_Comm_dup(MPI_COMM_WORLD, &comm);
  struct window window = open_window_on(comm, 8, MPI_INFO_NULL);
  MPI_Comm_free(&comm);
  MPI_Win_fence(0, window.win);
  increment_word(&window, right, 0);
  MPI_Win_fence(0, window.win);
  expect(own_word(&window, 0), 1, "word");
  close_window(&window);
}

/* A window's own traffic must not match the program's receives or collectives. */
static void messages_stay_apart(void) {
  int received = -1, flag;
  MPI_Request request;
  MPI_Irecv(&received, 1, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, MPI_COMM_WORLD, &request);
  struct window window = open_window(8);
  for (enum epoch kind = FENCE; kind < EPOCH_KINDS; kind++) {
    begin_ring_epoch(&window, kind);
    increment_word(&window, right, 0);
    end_ring_epoch(&window, kind);
  }
  close_window(&window);
  MPI_Test(&request, &flag, MPI_STATUS_IGNORE);
  expect(flag, false, "the receive matched");
  MPI_Barrier(MPI_COMM_WORLD);
  MPI_Send(&rank, 1, MPI_INT, right, 0, MPI_COMM_WORLD);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
  expect(received, left, "message");
}

static void null_bases(void) {
  for (int holder = -1; holder < ranks; holder++) {
    int64_t word = 0, one = 1;
    MPI_Win win;
    MPI_Win_create(rank == holder ? &word : NULL, rank == holder ? 8 : 0, 1, MPI_INFO_NULL,
                   MPI_COMM_WORLD, &win);
    MPI_Win_lock_all(0, win);
    for (int target = 0; target < ranks; target++) {
      const int count = target == holder;
      MPI_Accumulate(&one, count, MPI_INT64_T, target, 0, count, MPI_INT64_T, MPI_SUM, win);
    }
    MPI_Win_unlock_all(win);
    MPI_Win_free(&win);
    expect(word, rank == holder ? ranks : 0, "word");
  }
}

static void* attribute(MPI_Win win, int key) {
  void* value = NULL;
  int found;
  MPI_Win_get_attr(win, key, &value, &found);
  expect(found, true, "attribute %d exists", key);
  return value;
}

static int unit_of(int owner) { return 1 + 6 * owner; }

static void units_and_attributes(void) {
  const MPI_Aint bytes = (MPI_Aint)ranks * unit_of(rank);
  char *own = zeroed(bytes, 1), *base = own, mark = (char)(rank + 1);
  for (int allocates = 0; allocates < 2; allocates++) {
    MPI_Win win;
    if (allocates)
      MPI_Win_allocate(bytes, unit_of(rank), MPI_INFO_NULL, MPI_COMM_WORLD, &base, &win);
    else
      MPI_Win_create(base, bytes, unit_of(rank), MPI_INFO_NULL, MPI_COMM_WORLD, &win);
    expect(attribute(win, MPI_WIN_BASE) == base, true, "base");
    expect(*(MPI_Aint*)attribute(win, MPI_WIN_SIZE), bytes, "size");
    expect(*(int*)attribute(win, MPI_WIN_DISP_UNIT), unit_of(rank), "unit");
    expect(*(int*)attribute(win, MPI_WIN_MODEL), MPI_WIN_UNIFIED, "model");
    expect(*(int*)attribute(win, MPI_WIN_CREATE_FLAVOR),
           allocates ? MPI_WIN_FLAVOR_ALLOCATE : MPI_WIN_FLAVOR_CREATE, "flavor");
    memset(base, 0, bytes);
    MPI_Win_fence(0, win);
    for (int target = 0; target < ranks; target++)
      MPI_Put(&mark, 1, MPI_CHAR, target, rank, 1, MPI_CHAR, win);
    MPI_Win_fence(0, win);
    for (int i = 0; i < bytes; i++)
      expect(base[i], i % unit_of(rank) ? 0 : i / unit_of(rank) + 1, "byte %d", i);
    MPI_Win_free(&win);
  }
  free(own);
}

static void two_windows_on_one_memory(void) {
  struct window first = open_window(8), second = {.starts = zeroed(ranks, sizeof(MPI_Aint))};
  MPI_Win_create(first.base, 8, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &second.win);
  MPI_Win_lock_all(0, first.win);
  MPI_Win_lock_all(0, second.win);
  put_word(&first, right, 0, 77);
  expect(get_word(&second, right, 0), 77, "word seen through the second window");
  MPI_Win_unlock_all(second.win);
  MPI_Win_free(&second.win);
  expect(fetch_word(&first, right, 0, MPI_SUM, 1), 77, "word after the second window is gone");
  MPI_Win_unlock_all(first.win);
  close_window(&first);
  free(second.starts);
}

/* The ranks hold the windows in different slots, which is the order in which MPI_Finalize frees
 * them. The test is that the job ends, silently. */
static void never_freed(void) {
  struct window placeholder = open_window_on(MPI_COMM_SELF, 8, MPI_INFO_NULL);
  if (rank % 2) close_window(&placeholder);
  struct window first = open_window(8);
  if (rank % 2 == 0) close_window(&placeholder);
  struct window second = open_window(8);
  begin_ring_epoch(&first, FENCE);
  increment_word(&first, right, 0);
  MPI_Win_fence(0, first.win);
  expect(own_word(&first, 0), 1, "word");
  MPI_Win_lock_all(0, second.win);
  expect(fetch_word(&second, right, 0, MPI_SUM, 1), 0, "ticket in an epoch that stays open");
}

int main(int argc, char** argv) {
  static const struct scenario scenarios[] = {
      {"communicators", communicators},
      {"uneven-histories", uneven_histories},
      {"communicator-freed-first", communicator_freed_first},
      {"messages-stay-apart", messages_stay_apart},
      {"null-bases", null_bases},
      {"units-and-attributes", units_and_attributes},
      {"two-windows-on-one-memory", two_windows_on_one_memory},
      {"never-freed", never_freed},
      {NULL, NULL},
  };
  return run_scenarios(argc, argv, scenarios);
}
