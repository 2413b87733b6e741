/* Rank 0 loses rank 1, and its call must return an error, after which the window can be freed. No
 * such job can finalize, so rank 0 says "survived" and ends it. */
#include <signal.h>
#include <sys/mman.h>
#include <unistd.h>

#include "../mpi/support/observe.h"
#include "../mpi/support/scenario.h"

enum { LONGS = 1 << 15 };
static pid_t pids[3];
static pid_t victim;
static MPI_Win ledger;

static struct window open_ledger(void) {
  struct window window = open_window(LONGS * sizeof(int64_t));
  ledger = window.win;
  MPI_Win_set_name(window.win, "ledger");
  MPI_Win_set_errhandler(window.win, MPI_ERRORS_RETURN);
  MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
  MPI_Allgather(&(pid_t){getpid()}, 1, MPI_INT, pids, 1, MPI_INT, MPI_COMM_WORLD);
  victim = pids[1];
  return window;
}

static void only_rank_0_goes_on(void) {
  MPI_Barrier(MPI_COMM_WORLD);
  while (rank != 0) pause();
}

/* Connected to rank 1, whose lock rank 0 cannot have. */
static struct window locked_out(void) {
  struct window window = open_ledger();
  begin_ring_epoch(&window, SHARED_LOCK);
  get_word(&window, right, 0);
  end_ring_epoch(&window, SHARED_LOCK);
  MPI_Barrier(MPI_COMM_WORLD);
  if (rank == 1) MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 1, 0, window.win);
  only_rank_0_goes_on();
  return window;
}

static int increment_and_flush(const struct window* window) {
  const int code = MPI_Win_lock(MPI_LOCK_SHARED, 1, 0, window->win);
  if (code != MPI_SUCCESS) return code;
  increment_word(window, 1, 0);
  return MPI_Win_flush(1, window->win);
}

static _Noreturn void end_after(int code) {
  int error_class = MPI_SUCCESS;
  MPI_Error_class(code, &error_class);
  if (error_class == MPI_ERR_OTHER && MPI_Win_free(&ledger) == MPI_SUCCESS) {
    fputs("survived\n", stderr);
  }
  if (ranks > 2) kill(pids[2], SIGKILL);
  _exit(1);
}

static void killed(void) {
  const struct window window = locked_out();
  kill(victim, SIGKILL);
  end_after(increment_and_flush(&window));
}

static void killed_before_fence(void) {
  const struct window window = open_ledger();
  only_rank_0_goes_on();
  kill(victim, SIGKILL);
  end_after(MPI_Win_fence(0, window.win));
}

static void killed_under_request(void) {
  const struct window window = locked_out();
  int64_t word;
  MPI_Request request;
  MPI_Win_lock(MPI_LOCK_SHARED, 1, 0, window.win);
  MPI_Rget(&word, 1, MPI_INT64_T, 1, word_at(&window, 1, 0), 1, MPI_INT64_T, window.win, &request);
  kill(victim, SIGKILL);
  end_after(MPI_Wait(&request, MPI_STATUS_IGNORE));
}

/* Calls that programs spin on, while nothing is outstanding to the victim. */
static void killed_while_polled(int (*poll)(const struct window*)) {
  const struct window window = open_ledger();
  MPI_Win_lock_all(MPI_MODE_NOCHECK, window.win);
  get_word(&window, right, 0);
  only_rank_0_goes_on();
  kill(victim, SIGKILL);
  int code = MPI_SUCCESS;
  while (code == MPI_SUCCESS) code = poll(&window);
  end_after(code);
}

static int poll_by_sync(const struct window* window) { return MPI_Win_sync(window->win); }
static int poll_by_flush(const struct window* window) { return MPI_Win_flush(0, window->win); }

static int poll_by_atomic(const struct window* window) {
  static int64_t seen;
  return MPI_Fetch_and_op(NULL, &seen, MPI_INT64_T, 0, word_at(window, 0, 0), MPI_NO_OP,
                          window->win);
}

static void killed_under_sync(void) { killed_while_polled(poll_by_sync); }
static void killed_under_flush(void) { killed_while_polled(poll_by_flush); }
static void killed_under_atomic(void) { killed_while_polled(poll_by_atomic); }

static void killed_under_test(void) {
  const struct window window = open_ledger();
  only_rank_0_goes_on();
  MPI_Win_post(group_of(&window, 1, &right), 0, window.win);
  kill(victim, SIGKILL);
  int code = MPI_SUCCESS, done = 0;
  while (code == MPI_SUCCESS && !done) code = MPI_Win_test(window.win, &done);
  end_after(code);
}

/* The victim dies holding the lock of `owner`, which stays outside MPI unless it is rank 0. */
static struct window killed_with_lock_of(int owner) {
  const struct window window = open_ledger();
  if (rank == 1) {
    MPI_Win_lock(MPI_LOCK_EXCLUSIVE, owner, 0, window.win);
    get_word(&window, owner, 0);
  }
  only_rank_0_goes_on();
  kill(victim, SIGKILL);
  return window;
}

static void killed_with_own_lock(void) {
  end_after(MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 0, 0, killed_with_lock_of(0).win));
}

static void killed_before_lock_all(void) {
  end_after(MPI_Win_lock_all(0, killed_with_lock_of(2).win));
}

/* Rank 0 has no connection to the victim, and so must be told. */
static void killed_with_third_lock(void) {
  const struct window window = killed_with_lock_of(2);
  MPI_Win_lock(MPI_LOCK_SHARED, 2, 0, window.win);
  increment_word(&window, 2, 0);
  end_after(MPI_Win_unlock(2, window.win));
}

static void die(int signal) {
  (void)signal;
  raise(SIGKILL);
}

/* The victim's operands end in a protected page, so it dies under rank 0's atomicity lock. */
static void killed_in_accumulate(void) {
  const struct window window = open_ledger();
  MPI_Win_lock_all(MPI_MODE_NOCHECK, window.win);
  MPI_Barrier(MPI_COMM_WORLD);
  if (rank == 1) {
    signal(SIGSEGV, die);
    MPI_Accumulate(mmap(NULL, 4096, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), 64, MPI_INT64_T,
                   0, 0, 64, MPI_INT64_T, MPI_SUM, window.win);
  }
  while (kill(victim, 0) == 0) pause_ms(1);
  const int64_t one = 1;
  end_after(MPI_Accumulate(&one, 1, MPI_INT64_T, 0, 0, 1, MPI_INT64_T, MPI_SUM, window.win));
}

/* Rank 2 is stopped, and answers a get only after the victim's death has failed the flush. */
static void late_reply(void) {
  const struct window window = open_ledger();
  const pid_t slow = pids[2];
  MPI_Win_lock_all(MPI_MODE_NOCHECK, window.win);
  for (int peer = 1; rank == 0 && peer <= 2; peer++) get_word(&window, peer, 0);
  only_rank_0_goes_on();
  kill(slow, SIGSTOP);
  while (!is_stopped(slow)) pause_ms(1);
  static volatile int64_t word = -1;
  MPI_Get((void*)&word, 1, MPI_INT64_T, 2, word_at(&window, 2, 0), 1, MPI_INT64_T, window.win);
  kill(victim, SIGKILL);
  const int code = MPI_Win_flush(2, window.win);
  kill(slow, SIGCONT);
  pause_ms(300);
  end_after(word == -1 ? code : MPI_SUCCESS);
}

/* node2 is a namespace that contrib/on-hosts made. The launcher needs the link back to end. */
static void wait_with_link_down(const char* take_down) {
  const struct window window = locked_out();
  if (system(take_down) != 0) abort();
  const int code = increment_and_flush(&window);
  if (system("ip -n node2 link set eth0 up && ip neighbour flush all") != 0) abort();
  end_after(code);
}

static void severed(void) { wait_with_link_down("ip -n node2 link set eth0 down"); }

/* By then all that rank 0 sent has been acknowledged. */
static void severed_while_idle(void) {
  wait_with_link_down("(sleep 1; ip -n node2 link set eth0 down) &");
}

/* Rank 1 lives on, but its UCX has no transport in common with rank 0's. */
static void unreachable(void) {
  if (rank == 1) setenv("UCX_TLS", "self", 1);
  const struct window window = open_ledger();
  only_rank_0_goes_on();
  end_after(increment_and_flush(&window));
}

int main(int argc, char** argv) {
  static const struct scenario scenarios[] = {
      {"killed", killed},
      {"killed-before-fence", killed_before_fence},
      {"killed-under-request", killed_under_request},
      {"killed-under-sync", killed_under_sync},
      {"killed-under-flush", killed_under_flush},
      {"killed-under-atomic", killed_under_atomic},
      {"killed-under-test", killed_under_test},
      {"killed-with-own-lock", killed_with_own_lock},
      {"killed-before-lock-all", killed_before_lock_all},
      {"killed-with-third-lock", killed_with_third_lock},
      {"killed-in-accumulate", killed_in_accumulate},
      {"late-reply", late_reply},
      {"severed", severed},
      {"severed-while-idle", severed_while_idle},
      {"unreachable", unreachable},
      {NULL, NULL},
  };
  return run_scenarios(argc, argv, scenarios);
}
