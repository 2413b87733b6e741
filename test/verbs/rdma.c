/* The RDMA path, on a transport that does put and get in hardware. One rank on each host. */
#include <linux/capability.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "../mpi/support/observe.h"
#include "../mpi/support/scenario.h"

enum { BULK = 1 << 18, WORDS = BULK / sizeof(int64_t), ROUNDS = 10 };

static int64_t sent[WORDS], received[WORDS];

static int64_t pattern(int origin, int round, long word) {
  return (int64_t)origin << 48 | (int64_t)round << 32 | word;
}

static void expect_pattern(const int64_t* words, int origin, int round, const char* what) {
  long wrong = 0;
  for (long word = 0; word < WORDS; word++) wrong += words[word] != pattern(origin, round, word);
  expect(wrong, 0, "wrong words in %s", what);
}

static void put_pattern(MPI_Win win, MPI_Aint at, int round) {
  for (long word = 0; word < WORDS; word++) sent[word] = pattern(rank, round, word);
  MPI_Put(sent, WORDS, MPI_INT64_T, right, at, WORDS, MPI_INT64_T, win);
}

static void put_and_get_back(MPI_Win win, MPI_Aint at, int round) {
  put_pattern(win, at, round);
  MPI_Win_flush(right, win);
  MPI_Get(received, WORDS, MPI_INT64_T, right, at, WORDS, MPI_INT64_T, win);
  MPI_Win_flush(right, win);
  expect_pattern(received, rank, round, "what was got");
}

/* Every way to end an epoch covers an RDMA put and a batch alike. */
static void epochs(void) {
  struct window window = open_window(BULK + sizeof(int64_t));
  const long long before = counter("rdma_bytes");
  for (enum epoch kind = FENCE; kind < EPOCH_KINDS; kind++) {
    begin_ring_epoch(&window, kind);
    put_pattern(window.win, word_at(&window, right, 0), kind);
    increment_word(&window, right, WORDS);
    end_ring_epoch(&window, kind);
    expect_pattern(window.base, left, kind, "the window");
    expect(own_word(&window, WORDS), kind + 1, "the accumulated word");
  }
  expect(counter("rdma_bytes") - before, EPOCH_KINDS * BULK, "bytes by RDMA");
  close_window(&window);
}

static void lone(void) {
  struct window window = open_window(16);
  begin_ring_epoch(&window, LOCK_ALL);
  put_word(&window, right, 0, -1); /* takes the lock, and fetches the key */
  const long long before = counter("rdma_operations"), batches = counter("batches_sent");
  for (int round = 0; round < ROUNDS; round++) {
    put_word(&window, right, 1, round);
    expect(get_word(&window, right, 1), round, "the word");
  }
  expect(counter("rdma_operations") - before, 2 * ROUNDS, "operations by RDMA");
  expect(counter("batches_sent") - batches, 0, "batches");
  end_ring_epoch(&window, LOCK_ALL);
  close_window(&window);
}

static void* fresh_pages(void* address) {
  void* pages = mmap(address, BULK, PROT_READ | PROT_WRITE,
                     MAP_PRIVATE | MAP_ANONYMOUS | (address ? MAP_FIXED : 0), -1, 0);
  if (pages == MAP_FAILED) abort();
  return pages;
}

/* The same address gets new pages each round, so a stale key would reach the old ones. */
static void reattach(void) {
  MPI_Win win;
  MPI_Win_create_dynamic(MPI_INFO_NULL, MPI_COMM_WORLD, &win);
  MPI_Win_lock_all(0, win);
  const long long before = counter("rdma_operations");
  int64_t* pages = NULL;
  for (int round = 0; round < 3; round++) {
    pages = fresh_pages(pages);
    MPI_Win_attach(win, pages, BULK);
    MPI_Aint own, theirs;
    MPI_Get_address(pages, &own);
    MPI_Sendrecv(&own, 1, MPI_AINT, left, 0, &theirs, 1, MPI_AINT, right, 0, MPI_COMM_WORLD,
                 MPI_STATUS_IGNORE);
    put_and_get_back(win, theirs, round);
    MPI_Barrier(MPI_COMM_WORLD);
    MPI_Win_sync(win);
    expect_pattern(pages, left, round, "the attached pages");
    MPI_Win_detach(win, pages);
  }
  expect(counter("rdma_operations") - before, 6, "operations by RDMA");
  MPI_Win_unlock_all(win);
  MPI_Win_free(&win);
  munmap(pages, BULK);
}

/* Everyone, the owner too, draws tickets from rank 0 and raises a maximum there. */
static void intrinsic(void) {
  MPI_Info info = info_with("acc_single_intrinsic", "true");
  struct window window = open_window_on(MPI_COMM_WORLD, 24, info);
  MPI_Info_free(&info);
  begin_ring_epoch(&window, LOCK_ALL);
  const long long before = counter("rdma_operations");
  int64_t tickets = 0;
  for (int round = 0; round < ROUNDS; round++) {
    tickets += fetch_word(&window, 0, 0, MPI_SUM, 1);
    fetch_word(&window, 0, 1, MPI_MAX, rank * ROUNDS + round);
  }
  const int32_t unclaimed = 0, claim = rank + 1;
  int32_t seen = -1;
  MPI_Compare_and_swap(&claim, &unclaimed, &seen, MPI_INT32_T, 0, word_at(&window, 0, 2),
                       window.win);
  end_ring_epoch(&window, LOCK_ALL);
  expect(counter("rdma_operations") - before, 2 * ROUNDS + 1, "operations by UCP's atomics");
  int64_t sums[] = {tickets, seen == unclaimed};
  MPI_Allreduce(MPI_IN_PLACE, sums, 2, MPI_INT64_T, MPI_SUM, MPI_COMM_WORLD);
  const int64_t drawn = ranks * ROUNDS;
  expect(2 * sums[0], drawn * (drawn - 1), "twice the sum of all tickets");
  expect(sums[1], 1, "winners of the swap");
  if (rank == 0) expect(own_word(&window, 1), drawn - 1, "the maximum");
  close_window(&window);
}

/* Rank 1 has no assist thread, and sleeps until rank 0 has finished and wakes it. */
static void asleep(void) {
  struct window window = open_window(BULK);
  expect(assist_thread_status() == NULL, true, "there is no assist thread");
  begin_ring_epoch(&window, SHARED_LOCK);
  get_word(&window, right, 0); /* forces the grant */
  sigset_t wake;
  sigemptyset(&wake);
  sigaddset(&wake, SIGURG);
  int sleeper = gettid();
  if (rank == 1) pthread_sigmask(SIG_BLOCK, &wake, NULL);
  MPI_Barrier(MPI_COMM_WORLD);
  if (rank == 0) {
    MPI_Recv(&sleeper, 1, MPI_INT, 1, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    put_and_get_back(window.win, word_at(&window, 1, 0), 1);
    tgkill(sleeper, sleeper, SIGURG);
  } else if (rank == 1) {
    MPI_Send(&sleeper, 1, MPI_INT, 0, 0, MPI_COMM_WORLD);
    while (sigwaitinfo(&wake, NULL) != SIGURG) continue;
    expect_pattern(window.base, 0, 1, "the window, on waking");
  }
  end_ring_epoch(&window, SHARED_LOCK);
  close_window(&window);
}

static long pinned_kib(void) { return (long)status_field("/proc/self/status", "VmPin", 10); }

/* Needs UCX's registration cache off, which would keep pages pinned after Sluice lets go. */
static void released(void) {
  enum { WINDOW_KIB = 4 << 10 };
  for (int round = 0; round < 2; round++) {
    struct window window = open_window(WINDOW_KIB << 10);
    begin_ring_epoch(&window, LOCK_ALL);
    put_and_get_back(window.win, word_at(&window, right, 0), round);
    end_ring_epoch(&window, LOCK_ALL);
    const long before = pinned_kib();
    close_window(&window);
    expect_at_least(before - pinned_kib(), WINDOW_KIB, "KiB unpinned by MPI_Win_free");
  }
}

/* Root is exempt from `ulimit -l`. Verbs refuse a process that changes its rights after opening. */
static void give_up_exemption(void) {
  struct __user_cap_header_struct header = {_LINUX_CAPABILITY_VERSION_3, 0};
  struct __user_cap_data_struct capabilities[_LINUX_CAPABILITY_U32S_3];
  expect(syscall(SYS_capget, &header, capabilities), 0, "capget");
  capabilities[0].effective &= ~CAP_TO_MASK(CAP_IPC_LOCK);
  expect(syscall(SYS_capset, &header, capabilities), 0, "capset");
}

/* After `lone`, UCX has what it needs to run. Rank 0 may then pin nothing more: neither its window,
 * nor its batches, nor the buffers of its puts and gets. */
static void low_limit(void) {
  const rlim_t pinned = pinned_kib() << 10;
  if (rank == 0) expect(setrlimit(RLIMIT_MEMLOCK, &(struct rlimit){pinned, pinned}), 0, "limit");
  const long long before = counter("rdma_bytes");
  for (int round = 0; round < 2; round++) {
    struct window window = open_window(BULK);
    begin_ring_epoch(&window, LOCK_ALL);
    put_and_get_back(window.win, word_at(&window, right, 0), round);
    end_ring_epoch(&window, LOCK_ALL);
    close_window(&window);
  }
  expect(counter("rdma_bytes") - before, 0, "bytes by RDMA");
}

int main(int argc, char** argv) {
  static const struct scenario scenarios[] = {
      {"epochs", epochs},       {"lone", lone},     {"reattach", reattach},
      {"intrinsic", intrinsic}, {"asleep", asleep}, {"released", released},
      {"low-limit", low_limit}, {NULL, NULL},
  };
  give_up_exemption();
  return run_scenarios(argc, argv, scenarios);
}
