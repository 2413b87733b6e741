/* Memory that is unmapped and mapped again at the same address has new pages. A registration cache
 * that missed this, the MPI's or Sluice's, would send the old ones. The scenarios are steps. */
#include <dlfcn.h>
#include <sys/mman.h>

#include "../mpi/support/observe.h"
#include "../mpi/support/scenario.h"

enum { BYTES = 1 << 18, WORDS = BYTES / sizeof(int64_t), ROUNDS = 3 };

static int64_t pattern(int origin, int round, long word) {
  return (int64_t)origin << 48 | (int64_t)round << 32 | word;
}

static void expect_pattern(const int64_t* words, int round, const char* what) {
  long wrong = 0;
  for (long word = 0; word < WORDS; word++) wrong += words[word] != pattern(left, round, word);
  expect(wrong, 0, "round %d: wrong words in %s", round, what);
}

static int64_t* filled_anew(int round) {
  static int64_t* pages;
  if (pages) munmap(pages, BYTES);
  pages = mmap(pages, BYTES, PROT_READ | PROT_WRITE,
               MAP_PRIVATE | MAP_ANONYMOUS | (pages ? MAP_FIXED_NOREPLACE : 0), -1, 0);
  if (pages == MAP_FAILED) abort();
  for (long word = 0; word < WORDS; word++) pages[word] = pattern(rank, round, word);
  return pages;
}

/* The amount is 1 if the puts must go by RDMA, and 0 if they must not. */
static void send_and_put(void) {
  static int64_t received[WORDS];
  static int round;
  struct window window = open_window(BYTES);
  const long long before = counter("rdma_bytes");
  for (const int last = round + ROUNDS; round < last; round++) {
    const int64_t* pages = filled_anew(round);
    MPI_Sendrecv(pages, WORDS, MPI_INT64_T, right, 0, received, WORDS, MPI_INT64_T, left, 0,
                 MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    expect_pattern(received, round, "the message");
    begin_ring_epoch(&window, LOCK_ALL);
    MPI_Put(pages, WORDS, MPI_INT64_T, right, word_at(&window, right, 0), WORDS, MPI_INT64_T,
            window.win);
    end_ring_epoch(&window, LOCK_ALL);
    expect_pattern(window.base, round, "the window");
  }
  expect(counter("rdma_bytes") - before, amount_or(1) * ROUNDS * BYTES, "bytes by RDMA");
  close_window(&window);
}

static void load_ucx(void) { expect(!dlopen("libucs.so.0", RTLD_NOW), false, "UCX is missing"); }

/* They replace UCX's. */
static void start_opal_hooks(void) {
  int (*open_framework)(void*, int) = dlsym(RTLD_DEFAULT, "mca_base_framework_open");
  expect(open_framework(dlsym(RTLD_DEFAULT, "opal_memory_base_framework"), 0), 0,
         "Open MPI's code");
}

int main(int argc, char** argv) {
  static const struct scenario scenarios[] = {
      {"send-and-put", send_and_put},
      {"load-ucx", load_ucx},
      {"start-opal-hooks", start_opal_hooks},
      {NULL, NULL},
  };
  return run_scenarios(argc, argv, scenarios);
}
