/* A distributed hash table in plain MPI. A 4-byte compare-and-swap claims a key's slot, and 20-byte
 * accumulates update it. All ranks draw from the same keys, so they race for slots and values.
 *
 *   hash-table [--require-sluice] [UPDATES_PER_RANK [KEYS]] */
#include <mpi.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { EMPTY = 0, FIELDS = 5, UPDATES_PER_FLUSH = 512, LARGEST_ARGUMENT = 100000000 };

struct slot {
  uint32_t key;
  uint32_t fields[FIELDS];
};

struct table {
  MPI_Win win;
  struct slot* own_slots;
  int rank, ranks;
  int keys;
  int slots_per_rank;
};

struct update {
  struct slot value;
  int64_t position; /* among the slots of all ranks */
  uint32_t found;   /* the key that was there */
};

static uint64_t mix(uint64_t bits) {
  bits = (bits ^ bits >> 31) * 0x9e3779b97f4a7c15;
  bits = (bits ^ bits >> 29) * 0x9e3779b97f4a7c15;
  return bits ^ bits >> 32;
}

/* A rank's updates follow from its number, so that the check can replay them. */
static struct slot nth_update(const struct table* table, int rank, int n) {
  const uint64_t bits = mix((uint64_t)rank << 32 | (uint32_t)n);
  struct slot value = {.key = 1 + bits % table->keys, .fields = {1}};
  for (int i = 1; i < FIELDS; i++) value.fields[i] = bits >> 8 * i & 0xff;
  return value;
}

static int64_t all_slots(const struct table* table) {
  return (int64_t)table->ranks * table->slots_per_rank;
}

static int owner(const struct table* table, int64_t position) {
  return (int)(position / table->slots_per_rank);
}

static MPI_Aint offset(const struct table* table, int64_t position) {
  return position % table->slots_per_rank * (MPI_Aint)sizeof(struct slot);
}

/* Each round probes for all pending updates at once, and then flushes once. */
static void apply(const struct table* table, struct update* pending, int count) {
  static const uint32_t empty = EMPTY;
  while (count > 0) {
    for (struct update* u = pending; u < pending + count; u++) {
      MPI_Compare_and_swap(&u->value.key, &empty, &u->found, MPI_UINT32_T,
                           owner(table, u->position), offset(table, u->position), table->win);
    }
    MPI_Win_flush_all(table->win);

    struct update collided[UPDATES_PER_FLUSH];
    int collisions = 0;
    for (struct update* u = pending; u < pending + count; u++) {
      if (u->found == EMPTY || u->found == u->value.key) {
        const MPI_Aint fields =
            offset(table, u->position) + (MPI_Aint)offsetof(struct slot, fields);
        MPI_Accumulate(u->value.fields, FIELDS, MPI_UINT32_T, owner(table, u->position), fields,
                       FIELDS, MPI_UINT32_T, MPI_SUM, table->win);
      } else {
        collided[collisions] = *u;
        collided[collisions++].position = (u->position + 1) % all_slots(table);
      }
    }
    MPI_Win_flush_local_all(table->win);
    memcpy(pending, collided, collisions * sizeof *pending);
    count = collisions;
  }
}

static void fill(const struct table* table, int updates) {
  struct update pending[UPDATES_PER_FLUSH];
  MPI_Win_lock_all(0, table->win);
  for (int n = 0; n < updates;) {
    int count = 0;
    for (; count < UPDATES_PER_FLUSH && n < updates; count++, n++) {
      pending[count].value = nth_update(table, table->rank, n);
      pending[count].position = (int64_t)(mix(pending[count].value.key) % all_slots(table));
    }
    apply(table, pending, count);
  }
  MPI_Win_unlock_all(table->win);
}

/* Every key that was used must have exactly one slot, holding the sum of its updates. */
static int count_faults(const struct table* table, int updates) {
  struct slot* expected = calloc(table->keys + 1, sizeof *expected);
  int* copies = calloc(table->keys + 1, sizeof *copies);
  if (!expected || !copies) {
    perror("hash-table");
    exit(1);
  }
  for (int rank = 0; rank < table->ranks; rank++) {
    for (int n = 0; n < updates; n++) {
      const struct slot value = nth_update(table, rank, n);
      expected[value.key].key = value.key;
      for (int i = 0; i < FIELDS; i++) expected[value.key].fields[i] += value.fields[i];
    }
  }

  int faults = 0;
  MPI_Win_lock(MPI_LOCK_SHARED, table->rank, 0, table->win);
  for (int i = 0; i < table->slots_per_rank; i++) {
    const struct slot* slot = &table->own_slots[i];
    if (slot->key > (uint32_t)table->keys ||
        memcmp(slot, &expected[slot->key], sizeof *slot) != 0) {
      faults++;
    } else {
      copies[slot->key]++;
    }
  }
  MPI_Win_unlock(table->rank, table->win);

  MPI_Allreduce(MPI_IN_PLACE, &faults, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
  MPI_Allreduce(MPI_IN_PLACE, copies, table->keys + 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
  for (int key = 1; key <= table->keys; key++) {
    faults += copies[key] != (expected[key].key != EMPTY);
  }
  free(copies);
  free(expected);
  return faults;
}

static struct table make_table(int keys) {
  struct table table = {.keys = keys};
  MPI_Comm_rank(MPI_COMM_WORLD, &table.rank);
  MPI_Comm_size(MPI_COMM_WORLD, &table.ranks);
  table.slots_per_rank = 2 * keys / table.ranks + 1; /* at most half full, so probing ends */
  const MPI_Aint bytes = table.slots_per_rank * (MPI_Aint)sizeof(struct slot);
  MPI_Win_allocate(bytes, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &table.own_slots, &table.win);
  MPI_Win_set_name(table.win, "hash table");
  MPI_Win_lock(MPI_LOCK_EXCLUSIVE, table.rank, 0, table.win);
  memset(table.own_slots, 0, bytes);
  MPI_Win_unlock(table.rank, table.win);
  MPI_Barrier(MPI_COMM_WORLD);
  return table;
}

static int served_by_sluice(MPI_Win win) {
  MPI_Info info;
  int length, present;
  MPI_Win_get_info(win, &info);
  MPI_Info_get_valuelen(info, "sluice_version", &length, &present);
  MPI_Info_free(&info);
  return present;
}

/* Returns 0 for anything but a number in range. */
static int parse_count(const char* text) {
  char* end;
  const long count = strtol(text, &end, 10);
  return *end == '\0' && count > 0 && count <= LARGEST_ARGUMENT ? (int)count : 0;
}

int main(int argc, char** argv) {
  const int require_sluice = argc > 1 && strcmp(argv[1], "--require-sluice") == 0;
  char** counts = argv + 1 + require_sluice;
  const int given = argc - 1 - require_sluice;
  const int updates = given > 0 ? parse_count(counts[0]) : 20000;
  const int keys = given > 1 ? parse_count(counts[1]) : 8192;
  if (!updates || !keys || given > 2) {
    fprintf(stderr, "usage: %s [--require-sluice] [UPDATES_PER_RANK [KEYS]], each 1 to %d\n",
            argv[0], LARGEST_ARGUMENT);
    return 2;
  }

  MPI_Init(&argc, &argv);
  struct table table = make_table(keys);
  if (require_sluice && !served_by_sluice(table.win)) {
    fputs("hash-table: another component serves the window\n", stderr);
    MPI_Abort(MPI_COMM_WORLD, 1);
  }

  const double start = MPI_Wtime();
  fill(&table, updates);
  MPI_Barrier(MPI_COMM_WORLD);
  const double seconds = MPI_Wtime() - start;

  const int faults = count_faults(&table, updates);
  if (table.rank == 0 && faults == 0) {
    printf("%.6f seconds for %d updates from each of %d ranks\nok\n", seconds, updates,
           table.ranks);
  } else if (table.rank == 0) {
    fprintf(stderr, "hash-table: %d slots or keys are wrong\n", faults);
  }
  MPI_Win_free(&table.win);
  MPI_Finalize();
  return faults != 0;
}
