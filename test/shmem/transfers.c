/* Puts and gets of every form. */
#include "harness.h"

static unsigned char pattern(int pe, size_t size, size_t i) { return 1 + (pe + size + i) % 251; }

static void require_pattern(const unsigned char* bytes, int pe, size_t size) {
  for (size_t i = 0; i < size; i++) REQUIRE(bytes[i] == pattern(pe, size, i));
}

/* At an odd address, between bytes that must stay zero. */
static void round_trip(unsigned char* area, size_t size, bool blocking) {
  unsigned char* local = zeroed(size, 1);
  for (size_t i = 0; i < size; i++) local[i] = pattern(rank, size, i);
  (blocking ? shmem_putmem : shmem_putmem_nbi)(area + 3, local, size, right);
  if (!blocking) shmem_quiet();
  memset(local, 0, size);
  shmem_barrier_all();
  require_pattern(area + 3, left, size);
  REQUIRE(area[2] == 0 && area[3 + size] == 0);

  (blocking ? shmem_getmem : shmem_getmem_nbi)(local, area + 3, size, right);
  if (!blocking) shmem_quiet();
  require_pattern(local, rank, size);
  shmem_barrier_all();
  free(local);
}

static void sizes(void* area, void* other_area) {
  static const size_t all[] = {0, 1, 4, 8, 20, 1000, 70000, AREA_BYTES - 4};
  for (size_t i = 0; i < sizeof all / sizeof *all; i++) {
    round_trip(area, all[i], true);
    round_trip(other_area, all[i], false);
  }
}

static void elements(void* area, void* other_area) {
  short* shorts = area;
  long double* wide = other_area;
  shmem_short_p(shorts + 1, (short)(-1 - rank), right);
  shmem_longdouble_p(wide, rank + 0.25L, right);
  shmem_barrier_all();
  REQUIRE(shorts[0] == 0 && shorts[1] == -1 - left && shorts[2] == 0);
  REQUIRE(shmem_longdouble_g(wide, right) == rank + 0.25L);
  REQUIRE(shmem_short_g(shorts + 1, rank) == -1 - left);
}

static void strides(void* area, void* other_area) {
  (void)other_area;
  enum { COUNT = 50 };
  int* cells = area;
  int local[2 * COUNT];
  for (int i = 0; i < 2 * COUNT; i++) local[i] = 1000 * rank + i + 1;
  shmem_int_iput(cells, local, 3, 2, COUNT, right);
  shmem_barrier_all();
  for (int i = 0; i < 3 * COUNT; i++)
    REQUIRE(cells[i] == (i % 3 ? 0 : 1000 * left + i / 3 * 2 + 1));
  shmem_int_iget(local, cells, 1, 3, COUNT, right);
  for (int i = 0; i < COUNT; i++) REQUIRE(local[i] == 1000 * rank + 2 * i + 1);
}

static void contexts(void* area, void* other_area) {
  (void)other_area;
  long* cells = area;
  shmem_ctx_t first;
  shmem_ctx_t second;
  REQUIRE(shmem_ctx_create(0, &first) == 0 && shmem_ctx_create(SHMEM_CTX_PRIVATE, &second) == 0);
  REQUIRE(first != second && first != SHMEM_CTX_DEFAULT);
  shmem_ctx_long_p(first, cells, 7 + rank, right);
  shmem_ctx_quiet(first);
  long seen = 0;
  shmem_ctx_long_get_nbi(second, &seen, cells, 1, right);
  shmem_ctx_destroy(second);
  REQUIRE(seen == 7 + rank);
  shmem_ctx_destroy(first);
}

/* Needs osc_sluice_batch_age_us to be long. */
static void batched(void* area, void* other_area) {
  (void)other_area;
  long* cells = area;
  const long long batches = counter("batches_sent");
  for (int i = 0; i < 256; i++) {
    shmem_long_p(cells + i, i, right);
    shmem_long_atomic_add(cells + 256, i, right);
    REQUIRE(!shmem_long_test(cells + 257, SHMEM_CMP_NE, 0));
  }
  shmem_quiet();
  REQUIRE(counter("batches_sent") == batches + 1);
  shmem_barrier_all();
  REQUIRE(cells[255] == 255 && cells[256] == 255 * 128);
}

const struct scenario transfer_scenarios[] = {{"sizes", sizes},     {"elements", elements},
                                              {"strides", strides}, {"contexts", contexts},
                                              {"batched", batched}, {0}};
