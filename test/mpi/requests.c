/* Request-based operations. No scenario flushes: the requests alone must drive them. */
#include "support/scenario.h"

enum { WAYS = 9, EACH_WAY = 40 };

static void complete_in_way(int way, int count, MPI_Request* requests) {
  int flag = 0, index = 0, some = 0;
  int* indices = zeroed(count, sizeof *indices);
  switch (way) {
    case 0: MPI_Waitall(count, requests, MPI_STATUSES_IGNORE); break;
    case 1:
      while (!flag) MPI_Testall(count, requests, &flag, MPI_STATUSES_IGNORE);
      break;
    case 2:
      while (index != MPI_UNDEFINED) MPI_Waitany(count, requests, &index, MPI_STATUS_IGNORE);
      break;
    case 3:
      while (!flag || index != MPI_UNDEFINED)
        MPI_Testany(count, requests, &index, &flag, MPI_STATUS_IGNORE);
      break;
    case 4:
    case 5:
      while (some != MPI_UNDEFINED)
        (way == 4 ? MPI_Waitsome : MPI_Testsome)(count, requests, &some, indices,
                                                 MPI_STATUSES_IGNORE);
      break;
    default:
      for (int i = count - 1; i >= 0; i--) {
        for (flag = 0; way == 6 && !flag;) MPI_Test(&requests[i], &flag, MPI_STATUS_IGNORE);
        while (way == 7 && !flag) MPI_Request_get_status(requests[i], &flag, MPI_STATUS_IGNORE);
        MPI_Wait(&requests[i], MPI_STATUS_IGNORE);
      }
  }
  for (int i = 0; i < count; i++)
    expect(requests[i] == MPI_REQUEST_NULL, true, "request %d is done in way %d", i, way);
  free(indices);
}

/* All four calls and a message, `slots` times over. Each slot has four words at the target. */
static void mixed_requests(int way, int slots, bool with_messages) {
  enum { PUT, GET, ADD, SWAP, CALLS };
  struct window window = open_window(8L * CALLS * slots);
  int64_t(*own)[CALLS] = window.base, (*local)[CALLS + 2] = zeroed(slots, sizeof *local);
  MPI_Request *requests = zeroed(slots * (CALLS + 2), sizeof(MPI_Request)), *next = requests;
  for (int i = 0; i < slots; i++) own[i][GET] = own[i][ADD] = own[i][SWAP] = i + rank;
  begin_ring_epoch(&window, way % 2 ? SHARED_LOCK : LOCK_ALL);
  for (int i = 0; i < slots; i++) {
    int64_t* mine = local[i];
    const MPI_Aint at = word_at(&window, right, (long)CALLS * i);
    mine[PUT] = mine[ADD] = 3 * i + 1;
    MPI_Rput(&mine[PUT], 1, MPI_INT64_T, right, at + 8 * PUT, 1, MPI_INT64_T, window.win, next++);
    MPI_Rget(&mine[GET], 1, MPI_INT64_T, right, at + 8 * GET, 1, MPI_INT64_T, window.win, next++);
    MPI_Raccumulate(&mine[ADD], 1, MPI_INT64_T, right, at + 8 * ADD, 1, MPI_INT64_T, MPI_SUM,
                    window.win, next++);
    MPI_Rget_accumulate(&mine[ADD], 1, MPI_INT64_T, &mine[SWAP], 1, MPI_INT64_T, right,
                        at + 8 * SWAP, 1, MPI_INT64_T, MPI_REPLACE, window.win, next++);
    if (!with_messages) continue;
    MPI_Irecv(&mine[CALLS], 1, MPI_INT64_T, left, i, MPI_COMM_WORLD, next++);
    MPI_Isend(&mine[PUT], 1, MPI_INT64_T, right, i, MPI_COMM_WORLD, next++);
  }
  complete_in_way(way, (int)(next - requests), requests);
  for (int i = 0; i < slots; i++) {
    expect(local[i][GET], i + right, "get %d, way %d", i, way);
    expect(local[i][SWAP], i + right, "swap %d, way %d", i, way);
    if (with_messages) expect(local[i][CALLS], 3 * i + 1, "message %d, way %d", i, way);
    local[i][PUT] = local[i][ADD] = -1;
  }
  end_ring_epoch(&window, way % 2 ? SHARED_LOCK : LOCK_ALL);
  for (int i = 0; i < slots; i++) {
    expect(own[i][PUT], 3 * i + 1, "word put %d, way %d", i, way);
    expect(own[i][ADD], 4 * i + 1 + rank, "word added %d, way %d", i, way);
    expect(own[i][SWAP], 3 * i + 1, "word swapped %d, way %d", i, way);
  }
  close_window(&window);
  free(local);
  free(requests);
}

static void every_completion_call(void) {
  for (int way = 0; way < WAYS; way++) mixed_requests(way, EACH_WAY, true);
}

static void outstanding(void) { mixed_requests(0, (int)amount_or(100000) / 4, false); }

/* A completed request gives the buffer back, however many batches the transfer takes. */
static void large_buffers_reused(void) {
  enum { WORDS = 100000, PARTS = 4 };
  struct window window = open_window(8L * WORDS * PARTS);
  static int64_t buffer[WORDS];
  MPI_Request request;
  begin_ring_epoch(&window, EXCLUSIVE_LOCK);
  for (int part = 0; part < PARTS; part++) {
    const MPI_Aint at = word_at(&window, right, part * WORDS);
    for (int i = 0; i < WORDS; i++) buffer[i] = part * WORDS + i;
    if (part % 2)
      MPI_Rput(buffer, WORDS, MPI_INT64_T, right, at, WORDS, MPI_INT64_T, window.win, &request);
    else
      MPI_Raccumulate(buffer, WORDS, MPI_INT64_T, right, at, WORDS, MPI_INT64_T, MPI_SUM,
                      window.win, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
  }
  MPI_Rget_accumulate(NULL, 0, MPI_DATATYPE_NULL, buffer, WORDS, MPI_INT64_T, right,
                      word_at(&window, right, 0), WORDS, MPI_INT64_T, MPI_NO_OP, window.win,
                      &request);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
  for (int i = 0; i < WORDS; i++) expect(buffer[i], i, "word %d fetched", i);
  end_ring_epoch(&window, EXCLUSIVE_LOCK);
  for (int i = 0; i < WORDS * PARTS; i++) expect(own_word(&window, i), i, "word %d", i);
  close_window(&window);
}

static void waited_after_the_epoch(void) {
  struct window window = open_window(8);
  *(int64_t*)window.base = 40 + rank;
  int64_t fetched = 0, untouched = -1;
  MPI_Request requests[4];
  const MPI_Aint at = word_at(&window, right, 0);
  begin_ring_epoch(&window, SHARED_LOCK);
  MPI_Rget(&fetched, 1, MPI_INT64_T, right, at, 1, MPI_INT64_T, window.win, &requests[0]);
  MPI_Rget(&untouched, 0, MPI_INT64_T, right, at, 0, MPI_INT64_T, window.win, &requests[1]);
  MPI_Raccumulate(NULL, 0, MPI_INT64_T, right, at, 0, MPI_INT64_T, MPI_SUM, window.win,
                  &requests[2]);
  MPI_Rget(&untouched, 1, MPI_INT64_T, MPI_PROC_NULL, 0, 1, MPI_INT64_T, window.win, &requests[3]);
  end_ring_epoch(&window, SHARED_LOCK);
  expect(fetched, 40 + right, "word fetched");
  MPI_Status statuses[4];
  expect(MPI_Waitall(4, requests, statuses), MPI_SUCCESS, "MPI_Waitall");
  expect(untouched, -1, "buffer of the empty gets");
  close_window(&window);
}

int main(int argc, char** argv) {
  static const struct scenario scenarios[] = {
      {"every-completion-call", every_completion_call},
      {"outstanding", outstanding},
      {"large-buffers-reused", large_buffers_reused},
      {"waited-after-the-epoch", waited_after_the_epoch},
      {NULL, NULL},
  };
  return run_scenarios(argc, argv, scenarios);
}
