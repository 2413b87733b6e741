/* Windows whose ranks reach each other through mailboxes, and the network only where they must. */
#include <dlfcn.h>
#include <sched.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#include "../mpi/support/observe.h"
#include "../mpi/support/scenario.h"

static bool has_loaded(const char* library) { return dlopen(library, RTLD_LAZY | RTLD_NOLOAD); }

static void expect_network(bool started) {
  expect(has_loaded("libsluice-ucx.so") || has_loaded("libsluice-ofi.so"), started,
         "a network's transport is loaded");
}

/* Each rank adds a word and a long block to every rank, and fetches from each. */
static void all_to_all(const struct window* window, int round) {
  enum { WORDS = 1200 };
  static int64_t ones[WORDS];
  for (int word = 0; word < WORDS; word++) ones[word] = 1;
  int own, size;
  MPI_Comm_rank(window->comm, &own);
  MPI_Comm_size(window->comm, &size);
  int64_t* seen = zeroed(size, sizeof *seen);
  MPI_Win_fence(0, window->win);
  for (int peer = 0; peer < size; peer++) {
    MPI_Accumulate(ones, WORDS, MPI_INT64_T, peer, word_at(window, peer, 0), WORDS, MPI_INT64_T,
                   MPI_SUM, window->win);
  }
  MPI_Win_fence(0, window->win);
  for (int peer = 0; peer < size; peer++) {
    MPI_Get(&seen[peer], 1, MPI_INT64_T, peer, word_at(window, peer, own), 1, MPI_INT64_T,
            window->win);
  }
  MPI_Win_fence(MPI_MODE_NOSUCCEED, window->win);
  for (int peer = 0; peer < size; peer++) expect(seen[peer], round * size, "sum on %d", peer);
  expect(own_word(window, WORDS - 1), round * size, "last sum");
  free(seen);
}

static struct window open_on(MPI_Comm comm, MPI_Info info) {
  return open_window_on(comm, 1200 * sizeof(int64_t), info);
}

static void use_once(MPI_Comm comm, MPI_Info info, bool within_host) {
  struct window window = open_on(comm, info);
  all_to_all(&window, 1);
  expect(strcmp(hint(window.win, "sluice_transport"), "shm") == 0, within_host,
         "the transport is shm");
  close_window(&window);
}

/* Sums a field of /proc/self/smaps, in KiB, over the mappings of mailboxes. */
static long mailbox_kib(const char* field, int* mappings) {
  char line[4096];
  long sum = 0;
  bool inside = false;
  FILE* maps = fopen("/proc/self/smaps", "r");
  for (*mappings = 0; fgets(line, sizeof line, maps);) {
    inside |= strstr(line, "memfd:sluice-mail") != NULL;
    if (!inside || strncmp(line, field, strlen(field)) != 0) continue;
    sum += strtol(line + strlen(field), NULL, 10);
    ++*mappings;
    inside = false;
  }
  fclose(maps);
  return sum;
}

/* Needs one worker. */
static void full_host(void) {
  enum { SPARE_DESCRIPTORS = 16 };
  const long descriptors = open_descriptors();
  use_once(MPI_COMM_WORLD, MPI_INFO_NULL, true);
  expect_network(false);
  expect_at_most(open_descriptors() - descriptors, SPARE_DESCRIPTORS, "new descriptors");
  int mappings;
  expect_at_most(mailbox_kib("Size:", &mappings), 256L * ranks, "KiB of mailboxes");
  expect(mappings, 1, "segments of mailboxes");
}

/* The kernel then lets fewer descriptors be under way than the host has ranks. Root is exempt. */
static void few_descriptors_under_way(void) {
  struct rlimit usual;
  getrlimit(RLIMIT_NOFILE, &usual);
  const uid_t user = geteuid();
  use_once(MPI_COMM_SELF, MPI_INFO_NULL, true);
  MPI_Barrier(MPI_COMM_WORLD);
  if (rank == 0) {
    setrlimit(RLIMIT_NOFILE, &(struct rlimit){open_descriptors() + 16, usual.rlim_max});
    if (user == 0 && seteuid(65534) != 0) puts("runs as root, to whom no limit applies");
  }
  use_once(MPI_COMM_WORLD, MPI_INFO_NULL, true);
  expect(seteuid(user), 0, "seteuid");
  setrlimit(RLIMIT_NOFILE, &usual);
}

static void single_intrinsic(void) {
  MPI_Info info = info_with("acc_single_intrinsic", "true");
  use_once(MPI_COMM_WORLD, info, true);
  MPI_Info_free(&info);
  expect_network(false);
}

/* Pairs meet first, but for the last rank. The window over all must then map each pair's segment.
 */
static void groups_join(void) {
  MPI_Comm pair;
  MPI_Comm_split(MPI_COMM_WORLD, rank / 2, rank, &pair);
  struct window first = open_on(pair, MPI_INFO_NULL);
  all_to_all(&first, 1);
  use_once(MPI_COMM_WORLD, MPI_INFO_NULL, true);
  all_to_all(&first, 2);
  close_window(&first);
  use_once(MPI_COMM_WORLD, MPI_INFO_NULL, true);
  int mappings;
  mailbox_kib("Size:", &mappings);
  const int pairs = (ranks + 1) / 2;
  expect(mappings, pairs, "segments of mailboxes");
  expect_network(false);
  MPI_Comm_free(&pair);
}

/* Needs several hosts. The assist thread must listen to the network that starts after it. */
static void network_starts_late(void) {
  MPI_Comm host;
  MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, rank, MPI_INFO_NULL, &host);
  struct window local = open_on(host, MPI_INFO_NULL);
  all_to_all(&local, 1);
  expect_network(false);
  use_once(MPI_COMM_WORLD, MPI_INFO_NULL, false);
  expect_network(true);
  struct window ring = open_window(8);
  MPI_Win_lock_all(0, ring.win);
  for (int lap = 1; lap <= 3; lap++) {
    while (rank != 0 && own_word(&ring, 0) < lap) sched_yield();
    put_word(&ring, right, 0, lap);
    while (rank == 0 && own_word(&ring, 0) < lap) sched_yield();
  }
  MPI_Win_unlock_all(ring.win);
  close_window(&ring);
  all_to_all(&local, 2);
  close_window(&local);
  use_once(host, MPI_INFO_NULL, true);
  MPI_Comm_free(&host);
}

/* One rank may not make a file as long as the segment. A later window tries again. */
static void network_serves_instead(void) {
  struct rlimit usual;
  getrlimit(RLIMIT_FSIZE, &usual);
  if (rank == 0) setrlimit(RLIMIT_FSIZE, &(struct rlimit){100000, usual.rlim_max});
  struct window window = open_on(MPI_COMM_WORLD, MPI_INFO_NULL);
  setrlimit(RLIMIT_FSIZE, &usual);
  expect_network(true);
  expect(strcmp(hint(window.win, "sluice_transport"), "shm") == 0, false, "the transport is shm");
  all_to_all(&window, 1);
  use_once(MPI_COMM_WORLD, MPI_INFO_NULL, true);
  all_to_all(&window, 2);
  close_window(&window);
}

int main(int argc, char** argv) {
  static const struct scenario scenarios[] = {
      {"full-host", full_host},
      {"few-descriptors-under-way", few_descriptors_under_way},
      {"single-intrinsic", single_intrinsic},
      {"groups-join", groups_join},
      {"network-starts-late", network_starts_late},
      {"network-serves-instead", network_serves_instead},
      {NULL, NULL},
  };
  return run_scenarios(argc, argv, scenarios);
}
