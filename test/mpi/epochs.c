/* What each kind of synchronization promises. All of it must hold without the assist thread too. */
#include "support/observe.h"
#include "support/scenario.h"

enum { HOME = 0, DELAY_MS = 30 };

static void notify(int peer) { MPI_Send(NULL, 0, MPI_BYTE, peer, 0, MPI_COMM_WORLD); }

static void await(int peer) {
  MPI_Recv(NULL, 0, MPI_BYTE, peer, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}

/* Home opens its epoch late, and meanwhile lets MPI make progress on a full stream of batches. */
static void nothing_lands_early(void) {
  enum { WORDS = 50000 };
  static int64_t ones[WORDS];
  for (int i = 0; i < WORDS; i++) ones[i] = 1;
  struct window window = open_window(8 * WORDS);
  for (enum epoch kind = FENCE; kind <= PSCW; kind++) {
    for (int ms = 0, flag; rank == HOME && ms < DELAY_MS; ms++) {
      MPI_Iprobe(MPI_ANY_SOURCE, 0, MPI_COMM_WORLD, &flag, MPI_STATUS_IGNORE);
      pause_ms(1);
    }
    for (int i = 0; i < WORDS; i++) ((int64_t*)window.base)[i] = 10;
    begin_ring_epoch(&window, kind);
    MPI_Accumulate(ones, WORDS, MPI_INT64_T, right, word_at(&window, right, 0), WORDS, MPI_INT64_T,
                   MPI_SUM, window.win);
    end_ring_epoch(&window, kind);
    for (int i = 0; i < WORDS; i++) expect(own_word(&window, i), 11, "word %d, epoch %d", i, kind);
  }
  close_window(&window);
}

/* Each epoch reads what the one before wrote, with nothing but a fence between them. */
static void fence_chain(void) {
  enum { EPOCHS = 100 };
  struct window window = open_window(8 * 2);
  MPI_Win_fence(MPI_MODE_NOPRECEDE, window.win);
  for (int64_t epoch = 1; epoch <= EPOCHS; epoch++) {
    const int reader = (int)((rank + epoch) % ranks);
    int64_t seen = -1;
    MPI_Put(&epoch, 1, MPI_INT64_T, right, word_at(&window, right, epoch % 2), 1, MPI_INT64_T,
            window.win);
    MPI_Get(&seen, 1, MPI_INT64_T, reader, word_at(&window, reader, 1 - epoch % 2), 1, MPI_INT64_T,
            window.win);
    MPI_Win_fence(MPI_MODE_NOSTORE | (epoch == EPOCHS ? MPI_MODE_NOSUCCEED : 0), window.win);
    expect(seen, epoch - 1, "word of the epoch before");
  }
  close_window(&window);
}

/* Groups in descending order, of every stride. Only every second member gets an operation. */
static void strided_groups(void) {
  struct window window = open_window(8);
  int* members = zeroed(ranks, sizeof *members);
  int64_t total = 0;
  for (int stride = 1; stride <= ranks; stride++) {
    int count = 0;
    for (int peer = ranks - 1; peer >= 0; peer--)
      if ((peer - rank) % stride == 0) members[count++] = peer;
    MPI_Group group = group_of(&window, count, members);
    MPI_Win_post(group, 0, window.win);
    MPI_Win_start(group, 0, window.win);
    MPI_Group_free(&group);
    for (int i = 0; i < count; i += 2) {
      increment_word(&window, members[i], 0);
      if (members[i] == rank) total += count;
    }
    MPI_Win_complete(window.win);
    MPI_Win_wait(window.win);
    expect(own_word(&window, 0), total, "sum after stride %d", stride);
  }
  free(members);
  close_window(&window);
}

/* Posts that arrive before the start that needs them must wait for their own start. */
static void posts_out_of_order(void) {
  struct window window = open_window(8);
  for (int round = 1; round <= 5; round++) {
    for (int peer = ranks - 1; rank == HOME && peer > HOME; peer--) {
      MPI_Group group = group_of(&window, 1, &peer);
      MPI_Win_start(group, 0, window.win);
      increment_word(&window, peer, 0);
      MPI_Win_complete(window.win);
      MPI_Group_free(&group);
    }
    if (rank == HOME) continue;
    MPI_Group group = group_of(&window, 1, (int[]){HOME});
    if (rank == ranks - 1) pause_ms(DELAY_MS / 5);
    expect(own_word(&window, 0), round - 1, "word before post %d", round);
    MPI_Win_post(group, 0, window.win);
    MPI_Win_wait(window.win);
    expect(own_word(&window, 0), round, "word after wait %d", round);
    MPI_Group_free(&group);
  }
  close_window(&window);
}

/* A lock and a flush, with no operation, guard a counter in another window. */
static void lock_and_flush_is_a_mutex(void) {
  enum { ROUNDS = 25 };
  struct window mutex = open_window(0), data = open_window(8);
  MPI_Win_lock_all(MPI_MODE_NOCHECK, data.win);
  for (int round = 0; round < ROUNDS; round++) {
    MPI_Win_lock(MPI_LOCK_EXCLUSIVE, HOME, 0, mutex.win);
    MPI_Win_flush(HOME, mutex.win);
    put_word(&data, ranks - 1, 0, get_word(&data, ranks - 1, 0) + 1);
    MPI_Win_unlock(HOME, mutex.win);
  }
  MPI_Barrier(MPI_COMM_WORLD);
  expect(get_word(&data, ranks - 1, 0), ROUNDS * ranks, "counter");
  MPI_Win_unlock_all(data.win);
  close_window(&data);
  close_window(&mutex);
}

/* Everyone locks all targets in ascending order and uses them in descending order. Locks that were
 * only asked for on first use would deadlock. */
static void locks_granted_in_program_order(void) {
  enum { ROUNDS = 20 };
  struct window window = open_window(8);
  for (int round = 0; round < ROUNDS; round++) {
    for (int target = 0; target < ranks; target++)
      MPI_Win_lock(MPI_LOCK_EXCLUSIVE, target, 0, window.win);
    for (int i = 0; i < ranks; i++) {
      const int target = (rank + ranks - i) % ranks;
      put_word(&window, target, 0, get_word(&window, target, 0) + 1);
    }
    for (int target = 0; target < ranks; target++) MPI_Win_unlock(target, window.win);
  }
  settle(&window);
  expect(own_word(&window, 0), ROUNDS * ranks, "counter");
  close_window(&window);
}

/* Readers under lock_all visit the targets in opposite orders while writers queue at each. */
static void lock_all_against_writers(void) {
  enum { ROUNDS = 40 };
  struct window window = open_window(8);
  for (int round = 0; round < ROUNDS; round++) {
    const int written = (rank + round) % ranks;
    MPI_Win_lock(MPI_LOCK_EXCLUSIVE, written, 0, window.win);
    put_word(&window, written, 0, 1);
    put_word(&window, written, 0, 0);
    MPI_Win_unlock(written, window.win);
    MPI_Win_lock_all(0, window.win);
    for (int i = 0; i < ranks; i++)
      expect(get_word(&window, rank % 2 ? i : ranks - 1 - i, 0), 0,
             "word outside a writer's epoch");
    MPI_Win_unlock_all(window.win);
  }
  close_window(&window);
}

static void shared_locks_overlap(void) {
  struct window window = open_window(8);
  MPI_Win_lock(MPI_LOCK_SHARED, HOME, 0, window.win);
  fetch_word(&window, HOME, 0, MPI_SUM, 1);
  MPI_Barrier(MPI_COMM_WORLD);
  expect(fetch_word(&window, HOME, 0, MPI_NO_OP, 0), ranks, "holders");
  MPI_Win_unlock(HOME, window.win);
  close_window(&window);
}

/* Home holds its own lock. The last rank's epoch must wait, and must not hold up home's traffic
 * with that rank on another window. */
static void waiting_epoch_holds_up_nothing(void) {
  const int visitor = ranks - 1;
  struct window guarded = open_window(8), other = open_window(8);
  if (rank == HOME) {
    MPI_Win_lock(MPI_LOCK_EXCLUSIVE, HOME, 0, guarded.win);
    notify(visitor);
    MPI_Win_lock(MPI_LOCK_EXCLUSIVE, visitor, 0, other.win);
    for (int i = 0; i < DELAY_MS; i++) {
      expect(fetch_word(&other, visitor, 0, MPI_SUM, 1), i, "ticket on the other window");
      pause_ms(1);
    }
    MPI_Win_unlock(visitor, other.win);
    expect(own_word(&guarded, 0), 0, "word under the owner's lock");
    *(int64_t*)guarded.base = 5;
    MPI_Win_unlock(HOME, guarded.win);
  } else if (rank == visitor) {
    await(HOME);
    MPI_Win_lock(MPI_LOCK_SHARED, HOME, 0, guarded.win);
    expect(fetch_word(&guarded, HOME, 0, MPI_SUM, 1), 5, "word after the owner's epoch");
    MPI_Win_unlock(HOME, guarded.win);
  }
  close_window(&other);
  close_window(&guarded);
}

/* A token goes round the ring while each rank spins on one call alone. */
static void spinning_makes_progress(void) {
  enum { SYNC, FLUSH, FLUSH_ALL, FLUSH_LOCAL, FLUSH_LOCAL_ALL, GET_SELF, SWAP_SELF, WAYS };
  struct window window = open_window(8);
  MPI_Win_lock_all(0, window.win);
  MPI_Barrier(MPI_COMM_WORLD);
  for (int way = 0; way < WAYS; way++) {
    if (rank == HOME) fetch_word(&window, right, 0, MPI_SUM, 1);
    while (own_word(&window, 0) <= way) {
      int64_t never = -1, seen;
      if (way == SYNC) MPI_Win_sync(window.win);
      if (way == FLUSH) MPI_Win_flush(left, window.win);
      if (way == FLUSH_ALL) MPI_Win_flush_all(window.win);
      if (way == FLUSH_LOCAL_ALL) MPI_Win_flush_local_all(window.win);
      if (way == GET_SELF) get_word(&window, rank, 0);
      if (way == SWAP_SELF)
        MPI_Compare_and_swap(&never, &never, &seen, MPI_INT64_T, rank, word_at(&window, rank, 0),
                             window.win);
      if (way == FLUSH_LOCAL || way == SWAP_SELF) MPI_Win_flush_local(rank, window.win);
    }
    expect(own_word(&window, 0), way + 1, "tokens seen");
    if (rank != HOME) fetch_word(&window, right, 0, MPI_SUM, 1);
  }
  MPI_Win_unlock_all(window.win);
  close_window(&window);
}

static void target_blocked_in_receive(void) {
  struct window window = open_window(8);
  if (rank != HOME) await(left);
  if (rank != HOME) expect(own_word(&window, 0), 1, "word written before the message");
  MPI_Win_lock(MPI_LOCK_EXCLUSIVE, right, 0, window.win);
  increment_word(&window, right, 0);
  MPI_Win_unlock(right, window.win);
  notify(right);
  if (rank == HOME) await(left);
  close_window(&window);
}

/* The owner may free its window at once: the free must wait for the epochs of others. */
static void free_waits_for_visitors(void) {
  int64_t visits = 0, one = 1;
  MPI_Win win;
  MPI_Win_create(&visits, 8, 8, MPI_INFO_NULL, MPI_COMM_WORLD, &win);
  if (rank != HOME) {
    pause_ms(DELAY_MS);
    MPI_Win_lock(MPI_LOCK_EXCLUSIVE, HOME, 0, win);
    MPI_Accumulate(&one, 1, MPI_INT64_T, HOME, 0, 1, MPI_INT64_T, MPI_SUM, win);
    MPI_Win_unlock(HOME, win);
  }
  MPI_Win_free(&win);
  expect(visits, rank == HOME ? ranks - 1 : 0, "visits");
}

static void null_process_and_empty_epochs(void) {
  struct window window = open_window(8);
  int64_t value = 3, result = -1;
  for (enum epoch kind = FENCE; kind < EPOCH_KINDS; kind++) {
    begin_ring_epoch(&window, kind);
    end_ring_epoch(&window, kind);
    begin_ring_epoch(&window, kind);
    MPI_Put(&value, 1, MPI_INT64_T, MPI_PROC_NULL, 0, 1, MPI_INT64_T, window.win);
    MPI_Fetch_and_op(&value, &result, MPI_INT64_T, MPI_PROC_NULL, 0, MPI_SUM, window.win);
    increment_word(&window, right, 0);
    end_ring_epoch(&window, kind);
    expect(own_word(&window, 0), kind + 1, "word after epoch %d", kind);
  }
  expect(result, -1, "result from MPI_PROC_NULL");
  close_window(&window);
}

int main(int argc, char** argv) {
  static const struct scenario scenarios[] = {
      {"nothing-lands-early", nothing_lands_early},
      {"fence-chain", fence_chain},
      {"strided-groups", strided_groups},
      {"posts-out-of-order", posts_out_of_order},
      {"lock-and-flush-is-a-mutex", lock_and_flush_is_a_mutex},
      {"locks-granted-in-program-order", locks_granted_in_program_order},
      {"lock-all-against-writers", lock_all_against_writers},
      {"shared-locks-overlap", shared_locks_overlap},
      {"waiting-epoch-holds-up-nothing", waiting_epoch_holds_up_nothing},
      {"spinning-makes-progress", spinning_makes_progress},
      {"target-blocked-in-receive", target_blocked_in_receive},
      {"free-waits-for-visitors", free_waits_for_visitors},
      {"null-process-and-empty-epochs", null_process_and_empty_epochs},
      {NULL, NULL},
  };
  return run_scenarios(argc, argv, scenarios);
}
