/* Memory that the CPU cannot touch, as a GPU's: to the CPU, that is mapped with no access. */
#include <signal.h>
#include <sys/mman.h>
#include <unistd.h>

#include "support/observe.h"
#include "support/scenario.h"

enum { BYTES = 1 << 18 };

static char* map(int access) {
  return mmap(NULL, BYTES, access, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
}

/* Only the last rank's memory is protected, and the second time only its end. */
static void creation_is_refused(void) {
  MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
  for (int open = 0; open < BYTES; open += BYTES / 2) {
    char* memory = map(PROT_READ | PROT_WRITE);
    if (rank == ranks - 1) mprotect(memory + open, BYTES - open, PROT_NONE);
    MPI_Win win;
    expect_class(MPI_Win_create(memory, BYTES, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &win), MPI_ERR_ARG,
                 "MPI_Win_create");
    munmap(memory, BYTES);
  }
  MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_ARE_FATAL);
}

/* Memory that can only be read still serves gets. */
static void attachment_is_refused(void) {
  char* memory = map(PROT_NONE);
  MPI_Win win;
  MPI_Win_create_dynamic(MPI_INFO_NULL, MPI_COMM_WORLD, &win);
  MPI_Win_set_errhandler(win, MPI_ERRORS_RETURN);
  expect_class(MPI_Win_attach(win, memory, BYTES), MPI_ERR_RMA_ATTACH, "MPI_Win_attach");
  mprotect(memory, BYTES, PROT_READ);
  expect_class(MPI_Win_attach(win, memory, BYTES), MPI_SUCCESS, "attaching read-only memory");
  MPI_Win_detach(win, memory);
  MPI_Win_free(&win);
  munmap(memory, BYTES);
}

static char* guarded;
static _Atomic pid_t faulting_thread;

static void unprotect(int signal) {
  (void)signal;
  faulting_thread = gettid();
  // NOLINTNEXTLINE(bugprone-signal-handler): a bare system call
  mprotect(guarded, BYTES, PROT_READ | PROT_WRITE);
}

/* As a program does that tracks dirty pages. Its handler is set before UCX loads, and the target
 * stays outside MPI, so the assist thread takes the fault. */
static void handler_serves_the_assist_thread(void) {
  guarded = map(PROT_READ | PROT_WRITE);
  sigaction(SIGSEGV, &(struct sigaction){.sa_handler = unprotect}, NULL);
  MPI_Win win;
  MPI_Win_create(guarded, BYTES, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &win);
  mprotect(guarded, BYTES, PROT_READ);
  MPI_Barrier(MPI_COMM_WORLD);
  if (rank == 0) {
    const char mark = 7;
    pause_ms(100);
    MPI_Win_lock(MPI_LOCK_SHARED, 1, 0, win);
    MPI_Put(&mark, 1, MPI_CHAR, 1, 0, 1, MPI_CHAR, win);
    MPI_Win_unlock(1, win);
  } else if (rank == 1) {
    while (*(volatile char*)guarded != 7) pause_ms(1);
    expect(faulting_thread != 0, true, "the handler ran");
  }
  MPI_Win_free(&win);
}

int main(int argc, char** argv) {
  static const struct scenario scenarios[] = {
      {"handler-serves-the-assist-thread", handler_serves_the_assist_thread},
      {"creation-is-refused", creation_is_refused},
      {"attachment-is-refused", attachment_is_refused},
      {NULL, NULL},
  };
  return run_scenarios(argc, argv, scenarios);
}
