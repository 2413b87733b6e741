/* What reaches the user's terminal: no complaint in a healthy job, and the cause of an abort. */
#include <netinet/in.h>
#include <pthread.h>
#include <signal.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <unistd.h>

#include "../mpi/support/observe.h"
#include "../mpi/support/scenario.h"

enum { DESCRIPTORS = 256 };

/* The port is zero unless the descriptor listens for TCP. */
static struct sockaddr_in listening_address(int descriptor) {
  struct sockaddr_in address = {0};
  int listens = 0;
  getsockopt(descriptor, SOL_SOCKET, SO_ACCEPTCONN, &listens, &(socklen_t){sizeof listens});
  if (listens) getsockname(descriptor, (struct sockaddr*)&address, &(socklen_t){sizeof address});
  return address.sin_family == AF_INET ? address : (struct sockaddr_in){0};
}

static void connect_and_reset(struct sockaddr_in address) {
  const int connection = socket(AF_INET, SOCK_STREAM, 0);
  expect(connect(connection, (struct sockaddr*)&address, sizeof address), 0, "connect");
  setsockopt(connection, SOL_SOCKET, SO_LINGER, &(struct linger){1, 0}, sizeof(struct linger));
  close(connection);
}

/* A rank that finalizes resets the connections that UCX has just begun. Rank 0 does so here to the
 * socket that rank 1 opened for its window, before rank 1 can accept. */
static void reset_before_accept(void) {
  bool listened[DESCRIPTORS];
  for (int i = 0; i < DESCRIPTORS; i++) listened[i] = listening_address(i).sin_port != 0;
  struct window window = open_window(8);
  struct {
    pid_t process;
    struct sockaddr_in address;
  } peer = {getpid(), {0}};
  for (int i = 0; i < DESCRIPTORS && peer.address.sin_port == 0; i++) {
    if (!listened[i]) peer.address = listening_address(i);
  }
  MPI_Bcast(&peer, sizeof peer, MPI_BYTE, 1, MPI_COMM_WORLD);
  if (rank == 0) {
    kill(peer.process, SIGSTOP);
    while (!is_stopped(peer.process)) pause_ms(1);
    connect_and_reset(peer.address);
    kill(peer.process, SIGCONT);
  }
  MPI_Barrier(MPI_COMM_WORLD);
  begin_ring_epoch(&window, LOCK_ALL);
  increment_word(&window, right, 0);
  end_ring_epoch(&window, LOCK_ALL);
  expect(own_word(&window, 0), 1, "the word");
  close_window(&window);
}

static int pipe_ends[2];
static int unread_in_handler = -1;

static void* read_late(void* bytes) {
  char message[512];
  pause_ms(50);
  *(ssize_t*)bytes = read(pipe_ends[0], message, sizeof message);
  return NULL;
}

// NOLINTNEXTLINE(readability-non-const-parameter): MPI gives the signature
static void count_unread(MPI_Win* win, int* code, ...) {
  (void)win, (void)code;
  ioctl(pipe_ends[0], FIONREAD, &unread_in_handler);
}

/* A handler may abort the job, and MPICH's launcher then drops what it has yet to read. */
static void read_before_the_handler(void) {
  struct window window = open_window(8);
  MPI_Errhandler handler;
  MPI_Win_create_errhandler(count_unread, &handler);
  MPI_Win_set_errhandler(window.win, handler);
  MPI_Errhandler_free(&handler);
  const int usual = dup(STDERR_FILENO);
  expect(pipe(pipe_ends), 0, "pipe");
  dup2(pipe_ends[1], STDERR_FILENO);
  ssize_t bytes = 0;
  pthread_t reader;
  pthread_create(&reader, NULL, read_late, &bytes);
  MPI_Win_unlock(right, window.win);
  pthread_join(reader, NULL);
  dup2(usual, STDERR_FILENO);
  expect_at_least(bytes, 1, "bytes of the message");
  expect(unread_in_handler, 0, "bytes in the pipe when the handler ran");
  close_window(&window);
}

int main(int argc, char** argv) {
  static const struct scenario scenarios[] = {
      {"reset-before-accept", reset_before_accept},
      {"read-before-the-handler", read_before_the_handler},
      {NULL, NULL},
  };
  return run_scenarios(argc, argv, scenarios);
}
