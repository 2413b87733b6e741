/* The last rank comes late to the first window. All the rest happens in an exit handler that is
 * older than MPI_Init, and so runs after any destructor of Sluice's would have. */
#include <string.h>
#include <unistd.h>

#include "../mpi/support/observe.h"
#include "../mpi/support/window.h"

enum { WINDOWS = 3, NOTES = 256, FILLER = 0x5a };

static struct window windows[WINDOWS];

/* Passes the first and third of three elements to the right. */
static void pass_ends(MPI_Datatype element, const struct window* window) {
  char bytes[3 * sizeof(int64_t)];
  int size = 0;
  MPI_Datatype ends;
  MPI_Type_size(element, &size);
  MPI_Type_vector(2, 1, 2, element, &ends);
  MPI_Type_commit(&ends);
  for (int i = 0; i < 3 * size; i++) bytes[i] = (char)(rank + size + i / size);
  begin_ring_epoch(window, FENCE);
  MPI_Put(bytes, 1, ends, right, 0, 2, element, window->win);
  end_ring_epoch(window, FENCE);
  for (int i = 0; i < 2 * size; i++)
    expect(((char*)window->base)[i], left + size + (i < size ? 0 : 2), "byte %d", i);
  MPI_Type_free(&ends);
}

static size_t note_bytes(int note) { return 8 + note % 16 * 16; }

/* The notes take whatever memory a destructor has freed. */
static void finish(void) {
  const MPI_Datatype elements[WINDOWS] = {MPI_DOUBLE, MPI_SHORT, MPI_UNSIGNED};
  char* notes[NOTES];
  for (int i = 0; i < NOTES; i++)
    notes[i] = memset(zeroed(note_bytes(i), 1), FILLER, note_bytes(i));
  close_window(&windows[0]);
  windows[0] = open_window(2 * sizeof(int64_t));
  for (int i = 0; i < WINDOWS; i++) {
    pass_ends(elements[i], &windows[i]);
    close_window(&windows[i]);
  }
  for (int i = 0; i < NOTES; i++) {
    for (size_t byte = 0; byte < note_bytes(i); byte++)
      expect(notes[i][byte], FILLER, "note %d", i);
    free(notes[i]);
  }
  if (end_case() != 0) _exit(1);
}

int main(int argc, char** argv) {
  const MPI_Datatype elements[WINDOWS] = {MPI_INT, MPI_LONG, MPI_FLOAT};
  atexit(finish);
  begin_case(MPI_THREAD_SINGLE);
  if (argc > 1 && rank == ranks - 1) pause_ms(strtol(argv[1], NULL, 10));
  for (int i = 0; i < WINDOWS; i++) {
    windows[i] = open_window(2 * sizeof(int64_t));
    pass_ends(elements[i], &windows[i]);
  }
  return 0;
}
