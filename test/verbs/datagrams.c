/* Where UCX has UD alone, a batch fits one packet, so that its receiver need not put it together.
 */
#include "../mpi/support/observe.h"
#include "../mpi/support/window.h"

enum { ACCUMULATES = 8000, LONGEST_PACKET = 4096 };

int main(void) {
  begin_case(MPI_THREAD_SINGLE);
  struct window window = open_window(sizeof(int64_t));
  const long long batches_before = counter("batches_sent");
  const long long bytes_before = counter("batch_bytes_sent");
  begin_ring_epoch(&window, LOCK_ALL);
  for (int i = 0; i < ACCUMULATES; i++) increment_word(&window, right, 0);
  end_ring_epoch(&window, LOCK_ALL);
  expect(own_word(&window, 0), ACCUMULATES, "the sum");
  const long long each =
      (counter("batch_bytes_sent") - bytes_before) / (counter("batches_sent") - batches_before);
  expect_at_most(each, LONGEST_PACKET, "the length of a batch");
  expect_at_least(each, LONGEST_PACKET / 2.0, "the length of a batch");
  close_window(&window);
  return end_case();
}
