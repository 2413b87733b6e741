/* The delete callback that MPI_Win_free runs can still read the window's predefined attributes, as
 * a library does to release the memory under a window. Reports: pmodels/mpich#5148,
 * open-mpi/ompi#1473. */
#include "../support/scenario.h"

enum { BYTES = 64 };
static int deletions;

static void* attribute(MPI_Win win, int key) {
  void* value = NULL;
  int present = 0;
  MPI_Win_get_attr(win, key, &value, &present);
  expect(present, true, "presence of attribute %d", key);
  return value;
}

static int on_delete(MPI_Win win, int key, void* base, void* unused) {
  (void)key, (void)unused;
  const int flavors[] = {[CREATE] = MPI_WIN_FLAVOR_CREATE,
                         [ALLOCATE] = MPI_WIN_FLAVOR_ALLOCATE,
                         [DYNAMIC] = MPI_WIN_FLAVOR_DYNAMIC,
                         [SHARED] = MPI_WIN_FLAVOR_SHARED};
  expect(attribute(win, MPI_WIN_BASE) == (flavor == DYNAMIC ? MPI_BOTTOM : base), true, "base");
  expect(*(MPI_Aint*)attribute(win, MPI_WIN_SIZE), flavor == DYNAMIC ? 0 : BYTES, "size");
  expect(*(int*)attribute(win, MPI_WIN_DISP_UNIT), 1, "unit");
  expect(*(int*)attribute(win, MPI_WIN_CREATE_FLAVOR), flavors[flavor], "flavor");
  deletions++;
  return MPI_SUCCESS;
}

static void free_with_attribute(void) {
  int key;
  MPI_Win_create_keyval(MPI_WIN_NULL_COPY_FN, on_delete, &key, NULL);
  struct window window = open_window(BYTES);
  MPI_Win_set_attr(window.win, key, window.base);
  deletions = 0;
  close_window(&window);
  expect(deletions, 1, "delete callbacks");
  MPI_Win_free_keyval(&key);
}

int main(int argc, char** argv) {
  static const struct scenario scenarios[] = {{"free", free_with_attribute}, {NULL, NULL}};
  return run_scenarios(argc, argv, scenarios);
}
