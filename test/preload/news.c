/* Which calls libsluice-mpi.so reports to the read cache. This program stands in for the cache. */
#include <dlfcn.h>
#include <pthread.h>

#include "../mpi/support/observe.h"
#include "../mpi/support/scenario.h"

static _Thread_local int news;

static void note(void) { news++; }

static void turn_cache_on(void) {
  bool (*report)(void (*)(void)) = dlsym(RTLD_DEFAULT, "sluice_report_mpi_news");
  expect(report && report(note), true, "all calls can be reported");
}

#define EXPECT_NEWS(wanted, call) \
  (news = 0, (call), expect(news > 0, wanted, "news from %s", #call))

/* OpenSHMEM turns the cache on with no window of MPI's. The calls have been made before, too. */
static void without_window(void) {
  MPI_Request request;
  int word = rank;
  for (int on = 0; on < 2; on++) {
    if (on) turn_cache_on();
    EXPECT_NEWS(on, MPI_Barrier(MPI_COMM_WORLD));
    EXPECT_NEWS(on, PMPI_Allreduce(MPI_IN_PLACE, &word, 1, MPI_INT, MPI_MAX, MPI_COMM_WORLD));
    EXPECT_NEWS(false, MPI_Isend(&rank, 1, MPI_INT, right, 0, MPI_COMM_WORLD, &request));
    EXPECT_NEWS(on, MPI_Probe(left, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE));
    EXPECT_NEWS(on, MPI_Recv(&word, 1, MPI_INT, left, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE));
    EXPECT_NEWS(on, MPI_Wait(&request, MPI_STATUS_IGNORE));
    EXPECT_NEWS(false, MPI_Comm_rank(MPI_COMM_WORLD, &word));
  }
}

static void finish_in_way(int way, int count, MPI_Request* requests) {
  int done = 0, indices[2];
  MPI_Status statuses[2];
  while (requests[0] != MPI_REQUEST_NULL || requests[count - 1] != MPI_REQUEST_NULL) {
    MPI_Request* next = requests + (requests[0] == MPI_REQUEST_NULL ? count - 1 : 0);
    if (way == 0) MPI_Wait(next, statuses);
    if (way == 1) MPI_Waitall(count, requests, statuses);
    if (way == 2) MPI_Waitany(count, requests, indices, statuses);
    if (way == 3) MPI_Waitsome(count, requests, &done, indices, statuses);
    if (way == 4) MPI_Test(next, &done, statuses);
    if (way == 5) MPI_Testall(count, requests, &done, statuses);
    if (way == 6) MPI_Testany(count, requests, indices, &done, statuses);
    if (way == 7) MPI_Testsome(count, requests, &done, indices, statuses);
  }
}

static void waits(void) {
  struct window window = open_window(sizeof(int64_t));
  int64_t words[2];
  MPI_Request requests[2], freed;
  MPI_Win_lock_all(0, window.win);
  turn_cache_on();
  for (int way = 0; way < 8; way++) {
    EXPECT_NEWS(false, get_word(&window, right, 0));
    MPI_Rget(words, 1, MPI_INT64_T, right, 0, 1, MPI_INT64_T, window.win, requests);
    MPI_Rget(words + 1, 1, MPI_INT64_T, rank, 0, 1, MPI_INT64_T, window.win, requests + 1);
    EXPECT_NEWS(false, finish_in_way(way, 2, requests));
    MPI_Rget(words, 1, MPI_INT64_T, right, 0, 1, MPI_INT64_T, window.win, requests);
    MPI_Ibarrier(MPI_COMM_WORLD, requests + 1);
    EXPECT_NEWS(true, finish_in_way(way, 2, requests));
    /* A freed request that ends meanwhile must not pass for the barrier. */
    MPI_Rget(words, 1, MPI_INT64_T, right, 0, 1, MPI_INT64_T, window.win, &freed);
    MPI_Request_free(&freed);
    if (rank == 1) pause_ms(2);
    MPI_Ibarrier(MPI_COMM_WORLD, requests);
    EXPECT_NEWS(true, finish_in_way(way, 1, requests));
    MPI_Win_flush(right, window.win);
  }
  MPI_Win_unlock_all(window.win);
  close_window(&window);
}

/* Sluice gives a window to the MPI if its hints speak of a GPU's memory. */
static void window_of_the_mpi(void) {
  MPI_Info info = info_with("mpi_assert_memory_alloc_kinds", "system,cuda");
  int *cell = NULL, seen = 0;
  MPI_Win win;
  turn_cache_on();
  EXPECT_NEWS(true, PMPI_Win_allocate(sizeof *cell, 1, info, MPI_COMM_WORLD, &cell, &win));
  expect(*hint(win, "sluice_version"), 0, "Sluice's mark");
  EXPECT_NEWS(true, MPI_Win_lock_all(0, win));
  MPI_Fetch_and_op(NULL, &seen, MPI_INT, right, 0, MPI_NO_OP, win);
  EXPECT_NEWS(true, MPI_Win_flush_local(right, win));
  EXPECT_NEWS(true, MPI_Win_sync(win));
  EXPECT_NEWS(true, MPI_Win_unlock_all(win));
  EXPECT_NEWS(true, MPI_Win_free(&win));
  MPI_Info_free(&info);
}

static void* receive(void* heard) {
  news = 0;
  MPI_Recv(NULL, 0, MPI_BYTE, left, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  *(int*)heard = news;
  return NULL;
}

/* The thread's receive is not the process's first, and begins before the cache is on. */
static void thread_already_waiting(void) {
  int heard = 0;
  pthread_t thread;
  MPI_Recv(NULL, 0, MPI_BYTE, MPI_PROC_NULL, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  pthread_create(&thread, NULL, receive, &heard);
  pause_ms(50);
  turn_cache_on();
  MPI_Barrier(MPI_COMM_WORLD);
  MPI_Send(NULL, 0, MPI_BYTE, right, 0, MPI_COMM_WORLD);
  pthread_join(thread, NULL);
  expect(heard > 0, true, "news from the receive");
}

int main(int argc, char** argv) {
  static const struct scenario scenarios[] = {
      {"without-window", without_window},
      {"waits", waits},
      {"window-of-the-mpi", window_of_the_mpi},
      {"thread-already-waiting", thread_already_waiting},
      {NULL, NULL},
  };
  return run_scenarios(argc, argv, scenarios);
}
