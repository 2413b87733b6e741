/* With the read cache on, a rank that has learnt of a write through MPI reads the new value. Rank 0
 * reads, and the last rank owns the memory. */
#include <pthread.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "../mpi/support/observe.h"
#include "../mpi/support/scenario.h"

enum { WORDS = 4096, DATA = 1000, FLAG = 3000, ROUNDS = 4 };

static int owner(void) { return ranks - 1; }

static struct window open_cached(void) {
  struct window window = open_window(WORDS * sizeof(int64_t));
  expect(strcmp(hint(window.win, "sluice_read_cache"), "true") == 0, 1, "the cache is on");
  MPI_Win_lock_all(0, window.win);
  return window;
}

static void close_cached(struct window* window) {
  MPI_Win_unlock_all(window->win);
  close_window(window);
}

/* Reads until the word comes from the cache. */
static void cache_word(const struct window* window, long word, int64_t value) {
  const long long hits = counter("cache_hits");
  for (int reads = 0; reads < 1000 && counter("cache_hits") == hits; reads++)
    expect(get_word(window, owner(), word), value, "word %ld before its change", word);
  expect_at_least(counter("cache_hits") - hits, 1, "hits");
}

/* Each way has the owner tell rank 0 of the round, through another window or none. */
struct way {
  const char* name;
  void (*tell)(const struct window* other, int64_t round);
  void (*learn)(const struct window* other, int64_t round);
};

static MPI_Comm pair;

static void send_round(const struct window* other, int64_t round) {
  (void)other;
  MPI_Send(&round, 1, MPI_INT64_T, 0, 0, pair);
}
static void receive_round(const struct window* other, int64_t round) {
  (void)other;
  MPI_Recv(&round, 1, MPI_INT64_T, 1, 0, pair, MPI_STATUS_IGNORE);
}
static void broadcast(const struct window* other, int64_t round) {
  (void)other;
  MPI_Bcast(&round, 1, MPI_INT64_T, 1, pair);
}
static void* receive_in_thread(void* unused) {
  receive_round(NULL, 0);
  return unused;
}
static void join_receiver(const struct window* other, int64_t round) {
  (void)other, (void)round;
  pthread_t thread;
  pthread_create(&thread, NULL, receive_in_thread, NULL);
  pthread_join(thread, NULL);
}
static void raise_own_flag(const struct window* other, int64_t round) {
  fetch_word(other, owner(), FLAG, MPI_REPLACE, round);
}
static void fetch_owners_flag(const struct window* other, int64_t round) {
  while (fetch_word(other, owner(), FLAG, MPI_NO_OP, 0) != round) continue;
}
static void raise_readers_flag(const struct window* other, int64_t round) {
  fetch_word(other, 0, FLAG, MPI_REPLACE, round);
}
static void fetch_own_flag(const struct window* other, int64_t round) {
  while (fetch_word(other, 0, FLAG, MPI_NO_OP, 0) != round) continue;
}
static void load_own_flag(const struct window* other, int64_t round) {
  while (own_word(other, FLAG) != round) MPI_Win_sync(other->win);
  MPI_Win_sync(other->win);
}

static void learns_by(const struct way* way) {
  set_context("news", way->name);
  struct window data = open_cached();
  MPI_Info off = info_with("sluice_read_cache", "false");
  struct window other = open_window_on(MPI_COMM_WORLD, WORDS * sizeof(int64_t), off);
  MPI_Info_free(&off);
  MPI_Win_lock_all(0, other.win);
  for (int64_t round = 1; round <= ROUNDS; round++) {
    /* The owner is told to write by a put, which is no news to its origin. */
    if (rank == 0) {
      cache_word(&data, DATA, round - 1);
      put_word(&data, owner(), 0, round);
      way->learn(&other, round);
      expect(get_word(&data, owner(), DATA), round, "the word after its change");
    } else if (rank == owner()) {
      while (own_word(&data, 0) != round) MPI_Win_sync(data.win);
      put_word(&data, owner(), DATA, round);
      way->tell(&other, round);
    }
  }
  close_cached(&other);
  close_cached(&data);
}

static void news(void) {
  static const struct way ways[] = {
      {"receive", send_round, receive_round},
      {"broadcast", broadcast, broadcast},
      {"remote atomic", raise_own_flag, fetch_owners_flag},
      {"own atomic", raise_readers_flag, fetch_own_flag},
      {"sync", raise_readers_flag, load_own_flag},
      {"thread", send_round, join_receiver},
  };
  int level;
  MPI_Query_thread(&level);
  MPI_Comm_split(MPI_COMM_WORLD, rank == 0 || rank == owner(), rank, &pair);
  const size_t count = sizeof ways / sizeof *ways - (level < MPI_THREAD_SERIALIZED);
  for (size_t i = 0; i < count; i++) learns_by(&ways[i]);
  MPI_Comm_free(&pair);
}

static void own_writes(void) {
  static int64_t block[WORDS];
  struct window window = open_cached();
  if (rank == 0) {
    cache_word(&window, DATA, 0);
    put_word(&window, owner(), DATA, 5);
    cache_word(&window, DATA, 5);
    increment_word(&window, owner(), DATA);
    MPI_Win_flush(owner(), window.win);
    cache_word(&window, DATA, 6);
    block[DATA] = 7;
    MPI_Put(block, WORDS, MPI_INT64_T, owner(), word_at(&window, owner(), 0), WORDS, MPI_INT64_T,
            window.win);
    MPI_Win_flush_all(window.win);
    cache_word(&window, DATA, 7);
  }
  close_cached(&window);
}

/* The second window has no cache. */
static void same_memory(void) {
  struct window window = open_cached();
  MPI_Info off = info_with("sluice_read_cache", "off");
  MPI_Win alias;
  MPI_Win_create(window.base, WORDS * sizeof(int64_t), sizeof(int64_t), off, MPI_COMM_WORLD,
                 &alias);
  MPI_Info_free(&off);
  MPI_Win_lock_all(0, alias);
  for (int64_t round = 1; rank == 0 && round <= ROUNDS; round++) {
    cache_word(&window, DATA, round - 1);
    MPI_Put(&round, 1, MPI_INT64_T, owner(), DATA, 1, MPI_INT64_T, alias);
    MPI_Win_flush(owner(), alias);
    expect(get_word(&window, owner(), DATA), round, "the word after a put in another window");
  }
  MPI_Win_unlock_all(alias);
  MPI_Win_free(&alias);
  close_cached(&window);
}

static void polling(void) {
  struct window window = open_cached();
  const int peer = owner() - rank;
  for (int64_t round = 1; (rank == 0 || rank == owner()) && round <= 20; round++) {
    put_word(&window, rank, FLAG, round);
    while (get_word(&window, peer, FLAG) < round) pause_ms(round % 10 == 0);
  }
  close_cached(&window);
}

/* The region ends at a page that faults, and begins in the middle of a line. */
static void region_bounds(void) {
  const long page = sysconf(_SC_PAGESIZE);
  char* pages = mmap(NULL, 2 * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  mprotect(pages + page, page, PROT_NONE);
  enum { BYTES = 1000 };
  char* region = pages + page - BYTES;
  memset(region, 9, BYTES);
  MPI_Aint start;
  MPI_Get_address(region, &start);
  MPI_Bcast(&start, 1, MPI_AINT, owner(), MPI_COMM_WORLD);
  MPI_Win win;
  MPI_Win_create_dynamic(MPI_INFO_NULL, MPI_COMM_WORLD, &win);
  MPI_Win_set_errhandler(win, MPI_ERRORS_RETURN);
  MPI_Win_attach(win, region, BYTES);
  MPI_Barrier(MPI_COMM_WORLD);
  MPI_Win_lock_all(0, win);
  const long long hits = counter("cache_hits");
  for (int step = 0; rank == 0 && step <= BYTES + 1; step++) {
    const int wanted = step == BYTES + 1 ? -1 : step;
    const bool inside = wanted >= 0 && wanted < BYTES;
    char byte = 0;
    MPI_Get(&byte, 1, MPI_CHAR, owner(), start + wanted, 1, MPI_CHAR, win);
    expect_class(MPI_Win_flush(owner(), win), inside ? MPI_SUCCESS : MPI_ERR_RMA_RANGE,
                 "the flush");
    if (inside) expect(byte, 9, "byte %d", wanted);
  }
  if (rank == 0) expect_at_least(counter("cache_hits") - hits, BYTES / 2.0, "hits");
  MPI_Win_unlock_all(win);
  MPI_Win_free(&win);
  munmap(pages, 2 * page);
}

/* Without the preloaded library. */
static void stays_off(void) {
  struct window window = open_window(WORDS * sizeof(int64_t));
  expect(strcmp(hint(window.win, "sluice_read_cache"), "false") == 0, 1, "the cache is off");
  MPI_Win_lock_all(0, window.win);
  for (int reads = 0; reads < 10; reads++) get_word(&window, right, DATA);
  expect(counter("cache_hits"), 0, "hits");
  close_cached(&window);
}

int main(int argc, char** argv) {
  static const struct scenario table[] = {
      {"news", news},       {"own-writes", own_writes},       {"same-memory", same_memory},
      {"polling", polling}, {"region-bounds", region_bounds}, {"stays-off", stays_off},
      {NULL, NULL}};
  return run_scenarios(argc, argv, table);
}
