/* Rank 0 loses rank 1, and its call must return an error. No such job can finalize, so rank 0 says
 * "survived" and ends it. */
#include <signal.h>
#include <unistd.h>

#include "../mpi/support/observe.h"
#include "../mpi/support/scenario.h"

static pid_t victim;

static struct window open_ledger(void) {
  struct window window = open_window(8);
  MPI_Win_set_name(window.win, "ledger");
  MPI_Win_set_errhandler(window.win, MPI_ERRORS_RETURN);
  MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
  victim = getpid();
  MPI_Bcast(&victim, 1, MPI_INT, 1, MPI_COMM_WORLD);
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
  if (error_class == MPI_ERR_OTHER) fputs("survived\n", stderr);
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
      {"severed", severed},
      {"severed-while-idle", severed_while_idle},
      {"unreachable", unreachable},
      {NULL, NULL},
  };
  return run_scenarios(argc, argv, scenarios);
}
