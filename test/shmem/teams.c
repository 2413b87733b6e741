/* Teams, which only Open MPI 5 declares. They need 4 PEs or more. */
#include "harness.h"

#if HAS_OPENSHMEM_1_5

/* The odd PEs, the highest first. */
static shmem_team_t odd_team(void) {
  shmem_team_t team;
  const shmem_team_config_t config = {3};
  REQUIRE(shmem_team_split_strided(SHMEM_TEAM_WORLD, ranks / 2 * 2 - 1, -2, ranks / 2, &config,
                                   SHMEM_TEAM_NUM_CONTEXTS, &team) == 0);
  REQUIRE((team != SHMEM_TEAM_INVALID) == rank % 2);
  return team;
}

static int odd_pe(int number) { return ranks / 2 * 2 - 1 - 2 * number; }

static void splits(void* area, void* other_area) {
  (void)area, (void)other_area;
  shmem_team_t odd = odd_team();
  shmem_team_t row;
  shmem_team_t column;
  REQUIRE(shmem_team_my_pe(odd) == (odd ? ranks / 2 - 1 - rank / 2 : -1));
  REQUIRE(shmem_team_translate_pe(SHMEM_TEAM_WORLD, 0, odd) == -1);
  if (odd) {
    shmem_team_config_t config;
    shmem_team_t last;
    REQUIRE(shmem_team_get_config(odd, SHMEM_TEAM_NUM_CONTEXTS, &config) == 0 &&
            config.num_contexts == 3);
    REQUIRE(shmem_team_split_strided(odd, ranks / 2 - 1, 1, 1, NULL, 0, &last) == 0);
    REQUIRE(shmem_team_translate_pe(last, 0, SHMEM_TEAM_WORLD) == (rank == 1 ? 1 : -1));
    shmem_team_destroy(last);
  }
  shmem_team_destroy(odd);

  REQUIRE(shmem_team_split_2d(SHMEM_TEAM_WORLD, 3, NULL, 0, &row, NULL, 0, &column) == 0);
  REQUIRE(shmem_team_my_pe(row) == rank % 3 && shmem_team_my_pe(column) == rank / 3);
  REQUIRE(shmem_team_n_pes(row) == (rank / 3 < ranks / 3 ? 3 : ranks % 3));
  REQUIRE(shmem_team_n_pes(column) == ranks / 3 + (rank % 3 < ranks % 3));
  REQUIRE(shmem_team_translate_pe(column, rank / 3, row) == rank % 3);
  shmem_team_destroy(row);
  shmem_team_destroy(column);
}

static void team_misuse(void* area, void* other_area) {
  shmem_team_t team;
  REQUIRE(shmem_team_split_strided(SHMEM_TEAM_WORLD, 1, 1, ranks, NULL, 0, &team) != 0 && !team);
  REQUIRE(shmem_double_sum_reduce(team, other_area, area, 1) != 0);
}

static void shared_team(void* area, void* other_area) {
  (void)other_area;
  int* heap = shmem_calloc(1, sizeof *heap);
  int sum = 0;
  for (int pe = 0; pe < ranks; pe++) {
    const bool member = shmem_team_translate_pe(SHMEM_TEAM_WORLD, pe, SHMEM_TEAM_SHARED) >= 0;
    REQUIRE(member == (shmem_ptr(heap, pe) != NULL));
    sum += member ? pe : 0;
  }
  *heap = rank;
  REQUIRE(shmem_int_sum_reduce(SHMEM_TEAM_SHARED, area, heap, 1) == 0 && *(int*)area == sum);
  shmem_free(heap);
}

static void team_contexts(void* area, void* other_area) {
  (void)other_area;
  long* cells = area;
  shmem_team_t odd = odd_team();
  if (odd) {
    shmem_ctx_t context;
    shmem_team_t owner;
    REQUIRE(shmem_team_create_ctx(odd, 0, &context) == 0);
    REQUIRE(shmem_ctx_get_team(context, &owner) == 0 && owner == odd);
    shmem_ctx_long_p(context, cells + 1 + rank, rank, 0);
    shmem_ctx_long_atomic_add(context, cells, 1, 0);
    shmem_team_sync(odd);
    REQUIRE(shmem_ctx_long_g(context, cells, 0) == ranks / 2);
    shmem_ctx_long_p(context, cells + 1, 9, 0);
  }
  shmem_team_destroy(odd);
  shmem_barrier_all();
  for (int pe = 0; pe < ranks; pe++)
    REQUIRE(cells[1 + pe] == (rank != odd_pe(0) ? 0 : pe == 0 ? 9 : pe % 2 * pe));
}

static void moves(shmem_team_t odd, long* from, long* into) {
  const int own = shmem_team_my_pe(odd);
  const int pes = shmem_team_n_pes(odd);
  for (int i = 0; i < 4 * pes; i++) from[i] = 100 * rank + i;
  REQUIRE(shmem_long_broadcast(odd, into, from, 2, 1) == 0 && into[1] == 100 * odd_pe(1) + 1);
  REQUIRE(shmem_long_fcollect(odd, into, from, 1) == 0);
  for (int pe = 0; pe < pes; pe++) REQUIRE(into[pe] == 100L * odd_pe(pe));
  REQUIRE(shmem_long_collect(odd, into, from, own) == 0);
  for (int pe = 0, at = 0; pe < pes; pe++) {
    for (int i = 0; i < pe; i++) REQUIRE(into[at++] == 100 * odd_pe(pe) + i);
  }
  REQUIRE(shmem_alltoallmem(odd, into, from, sizeof *from) == 0);
  for (int pe = 0; pe < pes; pe++) REQUIRE(into[pe] == 100 * odd_pe(pe) + own);
  memset(into, 0, AREA_BYTES);
  REQUIRE(shmem_long_alltoalls(odd, into, from, 3, 2, 2) == 0);
  for (int i = 0; i < 6 * pes; i++)
    REQUIRE(into[i] == (i % 3 ? 0 : 100 * odd_pe(i / 6) + 4 * own + i / 3 % 2 * 2));
}

static void team_collectives(void* area, void* other_area) {
  shmem_team_t odd = odd_team();
  if (odd) moves(odd, area, other_area);
  shmem_team_destroy(odd);

  enum { COUNT = 300 }; /* enough for vector instructions */
  unsigned char* bytes = area;
  memset(bytes, 200, COUNT);
  REQUIRE(shmem_uchar_sum_reduce(SHMEM_TEAM_WORLD, bytes, bytes, COUNT) == 0);
  for (int i = 0; i < COUNT; i++) REQUIRE(bytes[i] == (unsigned char)(200 * ranks));
  short* shorts = area;
  for (int i = 0; i < COUNT; i++) shorts[i] = 30000;
  REQUIRE(shmem_short_sum_reduce(SHMEM_TEAM_WORLD, shorts, shorts, COUNT) == 0 &&
          *shorts == (short)(30000 * ranks));
  unsigned long* words = area;
  for (int i = 0; i < COUNT; i++) words[i] = rank == 1 ? ~0UL : 1UL << rank;
  REQUIRE(shmem_ulong_max_reduce(SHMEM_TEAM_WORLD, other_area, words, COUNT) == 0 &&
          *(unsigned long*)other_area == ~0UL);
  REQUIRE(shmem_ulong_xor_reduce(SHMEM_TEAM_WORLD, other_area, words, 1) == 0 &&
          *(unsigned long*)other_area == ~((1UL << ranks) - 3));
  *(double*)area = rank + 1;
  REQUIRE(shmem_double_min_reduce(SHMEM_TEAM_WORLD, other_area, area, 1) == 0 &&
          *(double*)other_area == 1);
}

const struct scenario team_scenarios[] = {{"splits", splits},
                                          {"team-misuse", team_misuse},
                                          {"shared-team", shared_team},
                                          {"team-contexts", team_contexts},
                                          {"team-collectives", team_collectives},
                                          {0}};
#else
const struct scenario team_scenarios[] = {{0}};
#endif
