/* MPI_Win_get_info must report the standard hints: their defaults when none was given, and the
 * given value otherwise. Beyond MPI-3.1, which lets any hint be left out; MPI-4.0 requires this
 * for the hints an implementation supports. Report: open-mpi/ompi#14011. */
#include <string.h>

#include "../support/check.h"

enum { HINTS = 3 };

static const char* const keys[HINTS] = {"no_locks", "accumulate_ordering", "accumulate_ops"};
static const char* const defaults[HINTS] = {"false", "rar,raw,war,waw", "same_op_no_op"};
static const char* const chosen[HINTS] = {"true", "none", "same_op"};

/* Compares two comma-separated lists of distinct words, in any order. */
static int same_words(const char* got, const char* want) {
  char words[MPI_MAX_INFO_VAL + 1];
  snprintf(words, sizeof words, "%s", want);
  for (char* word = strtok(words, ","); word; word = strtok(NULL, ","))
    if (!strstr(got, word)) return 0;
  return strlen(got) == strlen(want);
}

static void check_hints(MPI_Info given, const char* const wanted[HINTS]) {
  int word = 0;
  MPI_Win win;
  MPI_Win_create(&word, sizeof word, sizeof(int), given, MPI_COMM_WORLD, &win);
  MPI_Info used;
  MPI_Win_get_info(win, &used);
  for (int i = 0; i < HINTS; i++) {
    char value[MPI_MAX_INFO_VAL + 1] = "";
    int found;
    MPI_Info_get(used, keys[i], MPI_MAX_INFO_VAL - 1, value, &found);
    expect(found && same_words(value, wanted[i]), 1, "%s \"%s\" is \"%s\"", keys[i], value,
           wanted[i]);
  }
  MPI_Info_free(&used);
  MPI_Win_free(&win);
}

int main(void) {
  begin_case(MPI_THREAD_SINGLE);
  check_hints(MPI_INFO_NULL, defaults);

  MPI_Info info;
  MPI_Info_create(&info);
  for (int i = 0; i < HINTS; i++) MPI_Info_set(info, keys[i], chosen[i]);
  check_hints(info, chosen);
  MPI_Info_free(&info);
  return end_case();
}
