#include "harness.h"

static _Alignas(64) char static_area[AREA_BYTES];

void give_up(const char* file, int line, const char* condition) {
  fprintf(stderr, "PE %d: %s:%d: not so: %s\n", rank, file, line, condition);
  shmem_global_exit(1);
  abort();
}

static const struct scenario* find(const char* name) {
  const struct scenario* tables[] = {transfer_scenarios, atomic_scenarios,  order_scenarios,
                                     wait_scenarios,     runtime_scenarios, misuse_scenarios,
                                     mended_scenarios,   team_scenarios};
  for (size_t i = 0; i < sizeof tables / sizeof tables[0]; i++) { /* NOLINT(bugprone-sizeof-*) */
    for (const struct scenario* each = tables[i]; each->name; each++) {
      if (strcmp(each->name, name) == 0) return each;
    }
  }
  give_up(__FILE__, __LINE__, name);
}

static void run(const struct scenario* scenario, void* area, void* other_area) {
  memset(area, 0, AREA_BYTES);
  memset(other_area, 0, AREA_BYTES);
  shmem_barrier_all();
  scenario->run(area, other_area);
  shmem_barrier_all();
}

static bool take_flag(char*** words, const char* flag) {
  const bool present = **words && strcmp(**words, flag) == 0;
  *words += present;
  return present;
}

int main(int argc, char** argv) {
  char** words = argv + 1;
  int level = take_flag(&words, "--threads") ? SHMEM_THREAD_MULTIPLE : SHMEM_THREAD_SINGLE;
  if (take_flag(&words, "--mpi-first")) MPI_Init(&argc, &argv);
  shmem_init_thread(level, &level);
  rank = shmem_my_pe();
  ranks = shmem_n_pes();
  left = (rank + ranks - 1) % ranks;
  right = (rank + 1) % ranks;

  void* heap_area = shmem_malloc(AREA_BYTES);
  const long long gets = counter("gets");
  shmem_char_g(static_area, right);
  REQUIRE(counter("gets") == gets + 1); /* so Sluice serves this job */

  REQUIRE(*words);
  for (; *words; words++) {
    run(find(*words), heap_area, static_area);
    run(find(*words), static_area, heap_area);
  }
  shmem_free(heap_area);
  shmem_finalize();
  if (rank == 0) puts("ok");
  return 0;
}
