/* Info hints: read as people type them, reported in one spelling, and obeyed. */
#include <string.h>

#include "support/observe.h"
#include "support/scenario.h"

static void expect_hint(MPI_Win win, const char* key, const char* typed, const char* reported) {
  const char* got = hint(win, key);
  expect(strcmp(got, reported) == 0, true, "%s given as \"%s\" is \"%s\", not \"%s\"", key, typed,
         reported, got);
}

static struct window open_with(const char* key, const char* value, MPI_Aint bytes) {
  MPI_Info info = info_with(key, value);
  struct window window = open_window_on(MPI_COMM_WORLD, bytes, info);
  MPI_Info_free(&info);
  return window;
}

static void spellings(void) {
  static const char* const table[][3] = {
      {"no_locks", "TRUE", "true"},
      {"no_locks", "1", "true"},
      {"no_locks", " True ", "true"},
      {"no_locks", "0", "false"},
      {"no_locks", "FALSE", "false"},
      {"no_locks", "perhaps", "false"},
      {"same_size", "1", "true"},
      {"same_disp_unit", "TRUE", "true"},
      {"acc_single_intrinsic", "1", "true"},
      {"accumulate_ordering", "NONE", "none"},
      {"accumulate_ordering", "waw, rar", "rar,waw"},
      {"accumulate_ordering", " RAW ,war,raw", "raw,war"},
      {"accumulate_ordering", "sometimes", "rar,raw,war,waw"},
      {"accumulate_ops", "sameop", "same_op_no_op"},
      {"accumulate_ops", " same_op ", "same_op"},
      {"accumulate_ops", "Same_Op", "same_op"},
  };
  for (size_t i = 0; i < sizeof table / sizeof *table; i++) {
    struct window window = open_with(table[i][0], table[i][1], 8);
    expect_hint(window.win, table[i][0], table[i][1], table[i][2]);
    begin_ring_epoch(&window, FENCE);
    increment_word(&window, right, 0);
    end_ring_epoch(&window, FENCE);
    expect(own_word(&window, 0), 1, "word under %s", table[i][0]);
    close_window(&window);
  }
}

/* Open MPI 4 echoes what MPI_Win_set_info was given, so only the plain spelling is tried. */
static void changed_later(void) {
  struct window window = open_with("accumulate_ops", "same_op", 8);
  MPI_Info info = info_with("accumulate_ordering", "none");
  MPI_Win_set_info(window.win, info);
  expect_hint(window.win, "accumulate_ordering", "none", "none");
  expect_hint(window.win, "accumulate_ops", "same_op", "same_op");
  MPI_Info_free(&info);
  close_window(&window);
}

static void locks_allowed_again(void) {
  struct window window = open_with("no_locks", "true", 8);
  MPI_Info info = info_with("no_locks", "false");
  MPI_Win_set_info(window.win, info);
  MPI_Info_free(&info);
  expect_hint(window.win, "no_locks", "false", "false");
  begin_ring_epoch(&window, EXCLUSIVE_LOCK);
  increment_word(&window, right, 0);
  end_ring_epoch(&window, EXCLUSIVE_LOCK);
  expect(own_word(&window, 0), 1, "word");
  close_window(&window);
}

static void alignment(void) {
  const char* const typed[] = {"64", "4096", " 2097152"};
  for (int i = 0; flavor == ALLOCATE && i < 6; i++) {
    const char* asked = typed[i / 2];
    /* Large parts are placed differently from small ones. */
    const int bytes = ((i + rank) % 2 ? 100000 : 8) + 3 * rank;
    struct window window = open_with("mpi_minimum_memory_alignment", asked, bytes);
    expect((uintptr_t)window.base % strtoul(asked, NULL, 10), 0, "offset from%s", asked);
    begin_ring_epoch(&window, LOCK_ALL);
    increment_word(&window, right, 0);
    end_ring_epoch(&window, LOCK_ALL);
    expect(own_word(&window, 0), 1, "word");
    close_window(&window);
  }
}

/* The list checks that each gives one line. */
static void ignored(void) {
  for (int i = 0; i < 2; i++) {
    struct window window = open_with("no_locks", rank > 0 ? "ture" : "false", 8);
    close_window(&window);
  }
  struct window window = open_with("acc_single_intrinsic", rank > 0 ? "true" : "false", 8);
  expect_hint(window.win, "acc_single_intrinsic", "true by some", "false");
  close_window(&window);
}

int main(int argc, char** argv) {
  static const struct scenario scenarios[] = {
      {"spellings", spellings},
      {"changed-later", changed_later},
      {"locks-allowed-again", locks_allowed_again},
      {"ignored", ignored},
      {"alignment", alignment},
      {NULL, NULL},
  };
  return run_scenarios(argc, argv, scenarios);
}
