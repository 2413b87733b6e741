/* A window over two jobs, whose world ranks collide. Both jobs have used Sluice before. */
#include "support/window.h"

static void count_members(MPI_Comm comm) {
  int members;
  MPI_Comm_size(comm, &members);
  for (flavor = CREATE; flavor <= DYNAMIC; flavor++) {
    struct window window = open_window_on(comm, 8, MPI_INFO_NULL);
    MPI_Win_lock_all(0, window.win);
    for (int target = 0; target < members; target++) increment_word(&window, target, 0);
    MPI_Win_unlock_all(window.win);
    settle(&window);
    if (own_word(&window, 0) != members) {
      fprintf(stderr, "flavor %d counted the wrong number of members\n", flavor);
      MPI_Abort(comm, 1); /* the other job's exit status would go unnoticed */
    }
    close_window(&window);
  }
}

int main(int argc, char** argv) {
  (void)argc;
  begin_case(MPI_THREAD_SINGLE);
  count_members(MPI_COMM_WORLD);
  MPI_Comm other, both;
  MPI_Comm_get_parent(&other);
  const bool spawned = other != MPI_COMM_NULL;
  if (!spawned)
    MPI_Comm_spawn(argv[0], MPI_ARGV_NULL, 2, MPI_INFO_NULL, 0, MPI_COMM_WORLD, &other,
                   MPI_ERRCODES_IGNORE);
  MPI_Intercomm_merge(other, spawned, &both);
  count_members(both);
  MPI_Comm_free(&both);
  MPI_Comm_disconnect(&other);
  count_members(MPI_COMM_WORLD);
  return end_case();
}
