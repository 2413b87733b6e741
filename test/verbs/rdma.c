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
  for (int round = 0; round < ROUNDS; round++) put_word(&window, right, 0, -1); /* fetch the key */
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

/* Blocks of 8 KiB, with gaps at the target. */
static void strided(void) {
  enum { BLOCK = 1024, BLOCKS = WORDS / BLOCK };
  MPI_Datatype spread;
  MPI_Type_vector(BLOCKS, BLOCK, 2 * BLOCK, MPI_INT64_T, &spread);
  MPI_Type_commit(&spread);
  struct window window = open_window(2L * BULK);
  begin_ring_epoch(&window, LOCK_ALL);
  const long long bytes = counter("rdma_bytes"), operations = counter("rdma_operations");
  for (long word = 0; word < WORDS; word++) sent[word] = pattern(rank, 1, word);
  MPI_Put(sent, WORDS, MPI_INT64_T, right, word_at(&window, right, 0), 1, spread, window.win);
  MPI_Win_flush(right, window.win);
  MPI_Get(received, WORDS, MPI_INT64_T, right, word_at(&window, right, 0), 1, spread, window.win);
  end_ring_epoch(&window, LOCK_ALL);
  expect_pattern(received, rank, 1, "what was got");
  expect(own_word(&window, BLOCK), 0, "a gap");
  expect(own_word(&window, 2L * BLOCK), pattern(left, 1, BLOCK), "the second block");
  expect(counter("rdma_bytes") - bytes, 2 * BULK, "bytes by RDMA");
  expect(counter("rdma_operations") - operations, 2, "operations by RDMA");
  close_window(&window);
  MPI_Type_free(&spread);
}

/* Rank 1 posts only after rank 0's long put has returned. */
static void put_returns_at_once(void) {
  struct window window = open_window(BULK);
  MPI_Group other = group_of(&window, 1, &right);
  const long long before = counter("rdma_bytes");
  if (rank == 0) {
    MPI_Win_start(other, 0, window.win);
    put_pattern(window.win, word_at(&window, 1, 0), 1);
  }
  MPI_Barrier(MPI_COMM_WORLD);
  if (rank == 0) {
    MPI_Win_complete(window.win);
    expect(counter("rdma_bytes") - before, BULK, "bytes by RDMA");
  } else {
    expect(own_word(&window, 1), 0, "the window before the post");
    MPI_Win_post(other, 0, window.win);
    MPI_Win_wait(window.win);
    expect_pattern(window.base, 0, 1, "the window");
  }
  MPI_Group_free(&other);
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
  put_and_get_back(window.win, word_at(&window, right, 0), 0); /* fetches the grant and the key */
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

/* Batches alone register no window, and each fits one of UCX's segments. */
static void only_batches(void) {
  enum { WINDOW_KIB = 16 << 10 };
  struct window window = open_window(WINDOW_KIB << 10);
  const long pinned = pinned_kib();
  const long long offered = counter("batch_bytes_offered"), batches = counter("batches_sent");
  begin_ring_epoch(&window, LOCK_ALL);
  for (int word = 0; word < 2000; word++) increment_word(&window, right, word);
  end_ring_epoch(&window, LOCK_ALL);
  expect_at_most(pinned_kib() - pinned, WINDOW_KIB >> 1, "KiB pinned");
  expect(counter("batch_bytes_offered") - offered, (counter("batches_sent") - batches) * 8192,
         "room in the batches");
  close_window(&window);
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
  struct rlimit usual;
  getrlimit(RLIMIT_MEMLOCK, &usual);
  const struct rlimit low = {pinned_kib() << 10, usual.rlim_max};
  if (rank == 0) expect(setrlimit(RLIMIT_MEMLOCK, &low), 0, "limit");
  const long long before = counter("rdma_bytes");
  struct window window = open_window(BULK);
  begin_ring_epoch(&window, LOCK_ALL);
  for (int round = 0; round < 2; round++)
    put_and_get_back(window.win, word_at(&window, right, 0), round);
  expect(counter("rdma_bytes") - before, 0, "bytes by RDMA");
  MPI_Barrier(MPI_COMM_WORLD);
  expect(setrlimit(RLIMIT_MEMLOCK, &usual), 0, "limit");
  MPI_Barrier(MPI_COMM_WORLD);
  for (int round = 0; round < ROUNDS; round++)
    put_and_get_back(window.win, word_at(&window, right, 0), round);
  expect_at_least(counter("rdma_bytes") - before, 2 * BULK, "bytes by RDMA once there is room");
  end_ring_epoch(&window, LOCK_ALL);
  close_window(&window);
}

int main(int argc, char** argv) {
  static const struct scenario scenarios[] = {
      {"epochs", epochs},
      {"lone", lone},
      {"reattach", reattach},
      {"intrinsic", intrinsic},
      {"asleep", asleep},
      {"released", released},
      {"low-limit", low_limit},
      {"strided", strided},
      {"put-returns-at-once", put_returns_at_once},
      {"only-batches", only_batches},
      {NULL, NULL},
  };
  give_up_exemption();
  return run_scenarios(argc, argv, scenarios);
}
