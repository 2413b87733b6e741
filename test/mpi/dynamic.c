/* Attaching and detaching while epochs are open. */
#include <sys/mman.h>

#include "support/scenario.h"

/* A dynamic window with nothing attached, locked, in which word 0 is each rank's `memory`. */
static struct window open_locked(void* memory) {
  struct window window = {.comm = MPI_COMM_WORLD, .base = memory};
  window.starts = zeroed(ranks, sizeof(MPI_Aint));
  MPI_Win_create_dynamic(MPI_INFO_NULL, MPI_COMM_WORLD, &window.win);
  MPI_Get_address(memory, &window.starts[rank]);
  MPI_Allgather(MPI_IN_PLACE, 1, MPI_AINT, window.starts, 1, MPI_AINT, MPI_COMM_WORLD);
  MPI_Win_lock_all(0, window.win);
  return window;
}

static void close_locked(struct window* window) {
  MPI_Win_unlock_all(window->win);
  MPI_Win_free(&window->win);
  free(window->starts);
}

static void hand_over(const struct window* window) {
  MPI_Win_flush_all(window->win);
  MPI_Barrier(MPI_COMM_WORLD);
  MPI_Win_sync(window->win);
}

static void many_regions(void) {
  enum { SHUFFLE = 7919 }; /* a prime */
  const long regions = amount_or(100000);
  int64_t* words = zeroed(regions, 8);
  struct window window = open_locked(words);
  for (long i = 0; i < regions; i++) MPI_Win_attach(window.win, &words[i * SHUFFLE % regions], 8);
  hand_over(&window);
  for (long i = 0; i < regions; i++) increment_word(&window, right, i);
  hand_over(&window);
  /* No barrier: these detaches race with the left neighbour's use of the other regions. */
  for (long i = 0; i < regions; i += 2) {
    MPI_Win_detach(window.win, &words[i]);
    if (i + 1 < regions) increment_word(&window, right, i + 1);
  }
  hand_over(&window);
  for (long i = 0; i < regions; i++) expect(words[i], 1 + i % 2, "region %ld", i);
  for (long i = 1; i < regions / 2; i += 2) MPI_Win_detach(window.win, &words[i]);
  close_locked(&window);
  free(words);
}

/* The same address comes back with other pages behind it and another size, so a remote key or a
 * bound that a peer remembers is wrong. */
static void same_address_again(void) {
  enum { MOST_WORDS = 32768, ROUNDS = 12 };
  static int64_t sent[MOST_WORDS], fetched[MOST_WORDS];
  const int access = PROT_READ | PROT_WRITE, anonymous = MAP_PRIVATE | MAP_ANONYMOUS;
  int64_t* words = mmap(NULL, sizeof sent, access, anonymous, -1, 0);
  struct window window = open_locked(words);
  for (int round = 0; round < ROUNDS; round++) {
    const int count = MOST_WORDS >> (round + 1) % 3;
    const MPI_Aint start = window.starts[right];
    expect(mmap(words, sizeof sent, access, anonymous | MAP_FIXED, -1, 0) == words, true, "mmap");
    MPI_Win_attach(window.win, words, 8L * count);
    hand_over(&window);
    for (int i = 0; i < count; i++) sent[i] = round * MOST_WORDS + i + 1;
    MPI_Put(sent, count, MPI_INT64_T, right, start, count, MPI_INT64_T, window.win);
    MPI_Win_flush(right, window.win);
    MPI_Get(fetched, count, MPI_INT64_T, right, start, count, MPI_INT64_T, window.win);
    hand_over(&window);
    for (int i = 0; i < count; i++) {
      expect(words[i], sent[i], "word %d in round %d", i, round);
      expect(fetched[i], sent[i], "word %d fetched in round %d", i, round);
    }
    MPI_Win_detach(window.win, words);
  }
  close_locked(&window);
  munmap(words, sizeof sent);
}

/* One target type names words in several regions, with unattached memory between them. */
static void one_type_over_several_regions(void) {
  enum { REGIONS = 5, APART = 3 };
  int64_t words[REGIONS * APART] = {0}, sent[REGIONS] = {1, 2, 3, 4, 5}, fetched[REGIONS];
  struct window window = open_locked(words);
  for (int i = 0; i < REGIONS; i++) MPI_Win_attach(window.win, &words[i * APART], 8);
  MPI_Datatype spread;
  MPI_Type_vector(REGIONS, 1, APART, MPI_INT64_T, &spread);
  MPI_Type_commit(&spread);
  hand_over(&window);
  MPI_Put(sent, REGIONS, MPI_INT64_T, right, window.starts[right], 1, spread, window.win);
  MPI_Win_flush(right, window.win);
  MPI_Get_accumulate(sent, REGIONS, MPI_INT64_T, fetched, REGIONS, MPI_INT64_T, right,
                     window.starts[right], 1, spread, MPI_SUM, window.win);
  hand_over(&window);
  for (int i = 0; i < REGIONS; i++) expect(fetched[i], sent[i], "word %d fetched", i);
  for (int i = 0; i < REGIONS * APART; i++)
    expect(words[i], i % APART ? 0 : 2 * sent[i / APART], "word %d", i);
  MPI_Type_free(&spread);
  close_locked(&window);
}

/* Each rank publishes a fresh region by RMA alone, so the attach has no barrier behind it. */
static void address_published_by_rma(void) {
  enum { NODES = 50 };
  int64_t mailboxes[NODES] = {0}, *nodes[NODES];
  struct window window = open_locked(mailboxes);
  MPI_Win_attach(window.win, mailboxes, sizeof mailboxes);
  hand_over(&window);
  for (int i = 0; i < NODES; i++) {
    MPI_Aint address;
    nodes[i] = zeroed(1, 8);
    *nodes[i] = 100 * i + rank;
    MPI_Win_attach(window.win, nodes[i], 8);
    MPI_Get_address(nodes[i], &address);
    fetch_word(&window, left, i, MPI_REPLACE, address);
    do address = fetch_word(&window, rank, i, MPI_NO_OP, 0);
    while (address == 0);
    int64_t value;
    MPI_Get(&value, 1, MPI_INT64_T, right, address, 1, MPI_INT64_T, window.win);
    MPI_Win_flush_local(right, window.win);
    expect(value, 100 * i + right, "node %d", i);
  }
  close_locked(&window);
  for (int i = 0; i < NODES; i++) free(nodes[i]);
}

int main(int argc, char** argv) {
  static const struct scenario scenarios[] = {
      {"many-regions", many_regions},
      {"same-address-again", same_address_again},
      {"one-type-over-several-regions", one_type_over_several_regions},
      {"address-published-by-rma", address_published_by_rma},
      {NULL, NULL},
  };
  return run_scenarios(argc, argv, scenarios);
}
