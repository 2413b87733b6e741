/* Under MPI_THREAD_MULTIPLE, threads that share one lock_all epoch must each find their own
 * operations complete after their own flush, whatever the other threads are flushing.
 * Report: pmodels/mpich#2143. */
#include <pthread.h>

#include "../support/check.h"

enum { THREADS = 3, ROUNDS = 20, WIDTH = 16, COUNTER = THREADS * WIDTH };

static int memory[COUNTER + 1];
static MPI_Win win;

static void* work(void* argument) {
  int thread = *(int*)argument, one = 1, previous_ticket = -1;
  for (int round = 0; round < ROUNDS; round++) {
    int sent[WIDTH], fetched[WIDTH] = {0}, ticket = -1;
    for (int i = 0; i < WIDTH; i++) sent[i] = (round * THREADS + thread) * WIDTH + i + 1;
    MPI_Put(sent, WIDTH, MPI_INT, right, thread * WIDTH, WIDTH, MPI_INT, win);
    MPI_Win_flush(right, win);
    MPI_Get(fetched, WIDTH, MPI_INT, right, thread * WIDTH, WIDTH, MPI_INT, win);
    MPI_Fetch_and_op(&one, &ticket, MPI_INT, right, COUNTER, MPI_SUM, win);
    MPI_Win_flush_all(win);

    for (int i = 0; i < WIDTH; i++)
      expect(fetched[i], sent[i], "thread %d, round %d, element %d", thread, round, i);
    expect(ticket > previous_ticket, 1, "ticket %d is later than %d", ticket, previous_ticket);
    previous_ticket = ticket;
  }
  return NULL;
}

int main(void) {
  begin_case(MPI_THREAD_MULTIPLE);
  MPI_Win_create(memory, sizeof memory, sizeof(int), MPI_INFO_NULL, MPI_COMM_WORLD, &win);
  pthread_t threads[THREADS];
  int numbers[THREADS];

  MPI_Win_lock_all(0, win);
  for (int t = 0; t < THREADS; t++) {
    numbers[t] = t;
    pthread_create(&threads[t], NULL, work, &numbers[t]);
  }
  for (int t = 0; t < THREADS; t++) pthread_join(threads[t], NULL);
  MPI_Win_unlock_all(win);
  MPI_Win_free(&win);

  expect(memory[COUNTER], THREADS * ROUNDS, "counter");
  return end_case();
}
