/* Derived datatypes on the origin, result and target side. MPI_Pack and MPI_Unpack predict every
 * byte of both buffers and of the window, gaps included. */
#include <string.h>

#include "support/observe.h"
#include "support/scenario.h"

/* Every buffer starts in the middle of an arena, so that a type may reach below it. */
enum { INT = sizeof(int), ARENA = 128 * 1024, MIDDLE = ARENA / 2, MOST_TYPES = 32 };

struct shape {
  const char* name;
  MPI_Datatype type;
};

struct side {
  MPI_Datatype type;
  int count;
};

static struct window window;
static char origin[ARENA], result[ARENA], expected_result[ARENA], expected_window[ARENA];

static void fill(char* arena, int seed) {
  for (int i = 0; i < ARENA / INT; i++) {
    const int value = (seed * 7919 + i * 31) % 1000003;
    memcpy(arena + i * INT, &value, INT);
  }
}

static int pack(const char* arena, struct side side, void* packed) {
  int bytes = 0;
  MPI_Pack(arena + MIDDLE, side.count, side.type, packed, ARENA, &bytes, MPI_COMM_SELF);
  return bytes;
}

static void unpack(const void* packed, char* arena, struct side side) {
  int position = 0;
  /* MPICH 4.0 crashes on an empty type. */
  int bytes = 0;
  MPI_Type_size(side.type, &bytes);
  if (bytes > 0)
    MPI_Unpack(packed, ARENA, &position, arena + MIDDLE, side.count, side.type, MPI_COMM_SELF);
}

static void expect_arenas(int target, const char* call, const char* name) {
  static char actual[ARENA];
  MPI_Win_flush(target, window.win);
  MPI_Get(actual, ARENA, MPI_BYTE, target, window.starts[target], ARENA, MPI_BYTE, window.win);
  MPI_Win_flush(target, window.win);
  expect(memcmp(actual, expected_window, ARENA) == 0, true, "window after %s of %s", call, name);
  expect(memcmp(result, expected_result, ARENA) == 0, true, "result after %s of %s", call, name);
  memcpy(expected_window, actual, ARENA);
  memcpy(expected_result, result, ARENA);
}

static void transfer(int target, struct side from, struct side there, struct side into,
                     const char* name) {
  static int sent[ARENA / INT], turn;
  const MPI_Aint middle = window.starts[target] + MIDDLE;
  fill(origin, ++turn);
  pack(origin, from, sent);
  unpack(sent, expected_window, there);
  unpack(sent, expected_result, into);
  MPI_Put(origin + MIDDLE, from.count, from.type, target, middle, there.count, there.type,
          window.win);
  MPI_Win_flush(target, window.win);
  MPI_Get(result + MIDDLE, into.count, into.type, target, middle, there.count, there.type,
          window.win);
  expect_arenas(target, "put and get", name);
}

static void accumulate(int target, struct side from, struct side there, struct side into,
                       const char* name) {
  static int sent[ARENA / INT], held[ARENA / INT];
  const MPI_Aint middle = window.starts[target] + MIDDLE;
  const int ints = pack(origin, from, sent) / INT;
  pack(expected_window, there, held);
  for (int i = 0; i < ints; i++) held[i] += sent[i];
  unpack(held, expected_result, into);
  for (int i = 0; i < ints; i++) held[i] ^= sent[i];
  unpack(held, expected_window, there);
  MPI_Accumulate(origin + MIDDLE, from.count, from.type, target, middle, there.count, there.type,
                 MPI_SUM, window.win);
  MPI_Get_accumulate(origin + MIDDLE, from.count, from.type, result + MIDDLE, into.count, into.type,
                     target, middle, there.count, there.type, MPI_BXOR, window.win);
  expect_arenas(target, "accumulates", name);
}

static void begin(void) {
  window = open_window(ARENA);
  memset(expected_window, 0, ARENA);
  MPI_Win_lock_all(0, window.win);
}

static void end(void) {
  MPI_Win_unlock_all(window.win);
  close_window(&window);
}

static MPI_Datatype* add(struct shape* shapes, int* count, const char* name) {
  shapes[*count].name = name;
  return &shapes[(*count)++].type;
}

/* Bounds inherited from a resized part could make consecutive instances overlap. */
static void widen_to_true_extent(MPI_Datatype* type) {
  MPI_Aint lower, extent, true_lower, true_extent;
  MPI_Type_get_extent(*type, &lower, &extent);
  MPI_Type_get_true_extent(*type, &true_lower, &true_extent);
  if (labs(extent) >= true_extent) return;
  MPI_Datatype narrow = *type;
  MPI_Type_create_resized(narrow, true_lower, true_extent, type);
  MPI_Type_free(&narrow);
}

/* Each of these holds 12 ints. */
static int make_shapes(struct shape* shapes) {
  int n = 0;
  const int lengths[] = {5, 0, 3, 4}, places[] = {20, 1, 2, 9}, below[] = {-30, 7, 4, -9};
  const MPI_Aint bytes[] = {80, 4, -120, 36};
  const int sizes[] = {4, 5, 6}, part[] = {2, 2, 3}, corner[] = {1, 3, 2};
  const int grid[] = {2, 2}, global[] = {6, 8};
  const int spread[] = {MPI_DISTRIBUTE_BLOCK, MPI_DISTRIBUTE_CYCLIC};
  const int spread_by[] = {MPI_DISTRIBUTE_DFLT_DARG, 2};
  MPI_Datatype pair, spaced, backward, nothing, column;
  MPI_Type_vector(2, 1, 3, MPI_INT, &pair);
  MPI_Type_create_resized(MPI_INT, -8, 20, &spaced);
  MPI_Type_create_resized(MPI_INT, 0, -8, &backward);
  MPI_Type_contiguous(0, MPI_INT, &nothing);
  MPI_Type_vector(4, 1, 3, MPI_INT, &column);
  MPI_Datatype narrow_column;
  MPI_Type_create_resized(column, 0, INT, &narrow_column);

  MPI_Type_contiguous(12, MPI_INT, add(shapes, &n, "contiguous"));
  MPI_Type_vector(4, 3, 5, MPI_INT, add(shapes, &n, "vector"));
  MPI_Type_vector(6, 2, -3, MPI_INT, add(shapes, &n, "vector with a negative stride"));
  MPI_Type_vector(3, 4, 4, MPI_INT, add(shapes, &n, "vector without gaps"));
  MPI_Type_create_hvector(3, 2, 52, pair, add(shapes, &n, "hvector of vectors"));
  MPI_Type_indexed(4, lengths, places, MPI_INT, add(shapes, &n, "indexed with an empty block"));
  MPI_Type_create_hindexed(4, lengths, bytes, MPI_INT, add(shapes, &n, "hindexed"));
  MPI_Type_create_indexed_block(4, 3, below, MPI_INT, add(shapes, &n, "indexed block"));
  MPI_Type_create_hindexed_block(4, 3, bytes, MPI_INT, add(shapes, &n, "hindexed block"));
  MPI_Type_create_indexed_block(1, 12, places, MPI_INT, add(shapes, &n, "one offset block"));
  MPI_Type_create_struct(4, (int[]){2, 3, 4, 1}, bytes,
                         (MPI_Datatype[]){pair, nothing, spaced, column},
                         add(shapes, &n, "struct"));
  MPI_Type_create_subarray(3, sizes, part, corner, MPI_ORDER_C, MPI_INT,
                           add(shapes, &n, "subarray"));
  MPI_Type_create_subarray(3, sizes, part, corner, MPI_ORDER_FORTRAN, MPI_INT,
                           add(shapes, &n, "Fortran subarray"));
  MPI_Type_create_darray(4, 3, 2, global, spread, spread_by, grid, MPI_ORDER_C, MPI_INT,
                         add(shapes, &n, "darray"));
  MPI_Type_create_darray(4, 1, 2, global, spread, spread_by, grid, MPI_ORDER_FORTRAN, MPI_INT,
                         add(shapes, &n, "Fortran darray"));
  MPI_Type_contiguous(12, spaced, add(shapes, &n, "resized elements"));
  MPI_Type_create_hvector(12, 1, -8, backward, add(shapes, &n, "elements of negative extent"));
  MPI_Type_contiguous(3, narrow_column, add(shapes, &n, "transposed matrix"));
  MPI_Type_create_resized(shapes[1].type, -40, 200, add(shapes, &n, "negative lower bound"));
  MPI_Type_create_resized(shapes[0].type, 0, -64, add(shapes, &n, "negative extent"));
  MPI_Type_dup(shapes[5].type, add(shapes, &n, "duplicate"));

  MPI_Datatype* parts[] = {&pair, &spaced, &backward, &nothing, &column, &narrow_column};
  for (size_t i = 0; i < sizeof parts / sizeof *parts; i++) MPI_Type_free(parts[i]);
  for (int i = 0; i < n; i++) {
    widen_to_true_extent(&shapes[i].type);
    MPI_Type_commit(&shapes[i].type);
  }
  return n;
}

static void constructors_to(int target) {
  struct shape shapes[MOST_TYPES];
  const int n = make_shapes(shapes);
  begin();
  for (int i = 0; i < n; i++) {
    for (int count = 1; count < 100; count += 69) {
      const struct side plain = {MPI_INT, 12 * count}, shape = {shapes[i].type, count};
      const struct side next = {shapes[(i + 1) % n].type, count};
      const struct side other = {shapes[(i + 7) % n].type, count};
      const struct side ways[][3] = {
          {plain, shape, plain}, {shape, plain, shape}, {next, shape, other}};
      for (int way = 0; way < 3; way++) {
        transfer(target, ways[way][0], ways[way][1], ways[way][2], shapes[i].name);
        accumulate(target, ways[way][0], ways[way][1], ways[way][2], shapes[i].name);
      }
    }
  }
  end();
  for (int i = 0; i < n; i++) MPI_Type_free(&shapes[i].type);
}

static void constructors(void) { constructors_to(right); }
static void constructors_to_self(void) { constructors_to(rank); }

static struct side record(const MPI_Aint places[5], int count) {
  MPI_Datatype types[] = {MPI_CHAR, MPI_DOUBLE, MPI_SHORT_INT, MPI_CHARACTER, MPI_DOUBLE_INT};
  struct side side = {.count = count};
  MPI_Type_create_struct(5, (int[]){3, 2, 2, 1, 2}, places, types, &side.type);
  MPI_Type_commit(&side.type);
  return side;
}

static void mixed_struct(void) {
  struct side sides[] = {record((MPI_Aint[]){0, 8, 24, 40, 48}, 300),
                         record((MPI_Aint[]){70, 1, 17, 0, 35}, 300), /* misaligned */
                         record((MPI_Aint[]){-5, -32, 32, 63, 0}, 300)};
  begin();
  for (int i = 0; i < 3; i++)
    transfer(right, sides[i], sides[(i + 1) % 3], sides[(i + 2) % 3], "mixed struct");
  end();
  for (int i = 0; i < 3; i++) MPI_Type_free(&sides[i].type);
}

static void deeply_nested(void) {
  struct side nested = {MPI_INT, 1};
  MPI_Aint span = INT;
  for (int depth = 0; depth < 40; depth++) {
    MPI_Datatype inner = nested.type;
    MPI_Type_create_hvector(depth % 4 ? 1 : 2, 1, span + INT, inner, &nested.type);
    if (depth % 4 == 0) span = 2 * span + INT;
    if (depth > 0) MPI_Type_free(&inner);
  }
  MPI_Type_commit(&nested.type);
  const struct side plain = {MPI_INT, 1024};
  begin();
  transfer(right, plain, nested, nested, "nested vectors");
  accumulate(right, nested, nested, plain, "nested vectors");
  end();
  MPI_Type_free(&nested.type);
}

/* Its description alone is longer than a small batch. */
static void irregular(void) {
  enum { BLOCKS = 3000 };
  static int lengths[BLOCKS], places[BLOCKS];
  struct side plain = {MPI_INT, 0}, scattered = {.count = 1};
  for (int i = 0; i < BLOCKS; i++) {
    lengths[i] = 1 + i * i % 3;
    places[i] = i * 77 % BLOCKS * 5 + i % 7 % 3;
    plain.count += lengths[i];
  }
  MPI_Type_indexed(BLOCKS, lengths, places, MPI_INT, &scattered.type);
  MPI_Type_commit(&scattered.type);
  begin();
  transfer(right, plain, scattered, scattered, "irregular blocks");
  accumulate(right, scattered, scattered, plain, "irregular blocks");
  end();
  MPI_Type_free(&scattered.type);
}

static MPI_Datatype absolute(const int64_t* first, const int64_t* second) {
  MPI_Aint addresses[2];
  MPI_Datatype type;
  MPI_Get_address(first, &addresses[0]);
  MPI_Get_address(second, &addresses[1]);
  MPI_Type_create_hindexed_block(2, 1, addresses, MPI_INT64_T, &type);
  MPI_Type_commit(&type);
  return type;
}

/* One word of each buffer is on the stack and one is static. On a dynamic window the target type
 * holds absolute addresses too. */
static void bottom(void) {
  static int64_t far_operand = 7, far_result;
  int64_t near_operand = 5, near_result = 0;
  MPI_Datatype from = absolute(&near_operand, &far_operand);
  MPI_Datatype into = absolute(&far_result, &near_result), there;
  begin();
  const MPI_Aint words[] = {word_at(&window, right, 9), word_at(&window, right, 2)};
  MPI_Type_create_hindexed_block(2, 1, words, MPI_INT64_T, &there);
  MPI_Type_commit(&there);
  MPI_Put(MPI_BOTTOM, 1, from, right, 0, 1, there, window.win);
  MPI_Win_flush(right, window.win);
  MPI_Accumulate(MPI_BOTTOM, 1, from, right, 0, 1, there, MPI_PROD, window.win);
  MPI_Get_accumulate(MPI_BOTTOM, 1, from, MPI_BOTTOM, 1, into, right, 0, 1, there, MPI_SUM,
                     window.win);
  MPI_Win_flush(right, window.win);
  expect(far_result, 25, "first word fetched");
  expect(near_result, 49, "second word fetched");
  MPI_Get(MPI_BOTTOM, 1, into, right, 0, 1, there, window.win);
  expect(get_word(&window, right, 9), 30, "first word at the target");
  expect(near_result, 56, "second word got");
  end();
  MPI_Type_free(&from);
  MPI_Type_free(&into);
  MPI_Type_free(&there);
}

/* Each new type is likely to get the address of the one just freed, with another stride. */
static void freed_in_flight(void) {
  enum { TYPES = 200, BLOCKS = 4, ROW = 64 };
  static int fetched[TYPES][ROW];
  memset(fetched, 0, sizeof fetched);
  window = open_window(ARENA);
  for (int i = 0; i < ARENA / INT; i++) ((int*)window.base)[i] = i + 1;
  MPI_Win_fence(0, window.win);
  for (int t = 0; t < TYPES; t++) {
    MPI_Datatype type;
    MPI_Type_vector(BLOCKS, 1, 2 + t % 13, MPI_INT, &type);
    MPI_Type_commit(&type);
    MPI_Get(fetched[t], 1, type, right, window.starts[right] + t * INT, 1, type, window.win);
    MPI_Type_free(&type);
  }
  MPI_Win_fence(0, window.win);
  for (int t = 0; t < TYPES; t++) {
    for (int i = 0, stride = 2 + t % 13; i < ROW; i++) {
      const bool covered = i % stride == 0 && i / stride < BLOCKS;
      expect(fetched[t][i], covered ? t + i + 1 : 0, "int %d of type %d", i, t);
    }
  }
  close_window(&window);
}

static void empty(void) {
  struct side nothing = {.count = 5}, none = {MPI_INT, 0};
  MPI_Type_vector(0, 3, 4, MPI_INT, &nothing.type);
  MPI_Type_commit(&nothing.type);
  begin();
  transfer(right, nothing, nothing, nothing, "an empty type");
  transfer(right, none, nothing, none, "an empty type and no count");
  accumulate(right, none, none, none, "no count");
  end();
  MPI_Type_free(&nothing.type);
}

/* 8,000 blocks of one int: were each a record of its own, they would take twice the bytes. */
static void one_description(void) {
  struct side plain = {MPI_INT, 8000}, strided = {.count = 1};
  MPI_Type_vector(plain.count, 1, 2, MPI_INT, &strided.type);
  MPI_Type_commit(&strided.type);
  begin();
  const long long before = counter("batch_bytes_sent");
  MPI_Put(origin, plain.count, MPI_INT, right, window.starts[right], 1, strided.type, window.win);
  MPI_Win_flush(right, window.win);
  const long long sent = counter("batch_bytes_sent") - before;
  expect_at_least(sent, plain.count * INT, "bytes sent");
  expect_at_most(sent, plain.count * INT + 1024, "bytes sent");
  end();
  MPI_Type_free(&strided.type);
}

int main(int argc, char** argv) {
  static const struct scenario scenarios[] = {
      {"constructors", constructors},
      {"constructors-to-self", constructors_to_self},
      {"mixed-struct", mixed_struct},
      {"deeply-nested", deeply_nested},
      {"irregular", irregular},
      {"bottom", bottom},
      {"freed-in-flight", freed_in_flight},
      {"empty", empty},
      {"one-description", one_description},
      {NULL, NULL},
  };
  return run_scenarios(argc, argv, scenarios);
}
