#include "scenario.h"

#include <string.h>

static const char* amount;

long amount_or(long fallback) { return amount ? strtol(amount, NULL, 10) : fallback; }

static _Noreturn void reject(const char* word) {
  fprintf(stderr, "unknown argument %s\n", word);
  exit(2);
}

static int thread_level(const char* name) {
  if (strcmp(name, "single") == 0) return MPI_THREAD_SINGLE;
  if (strcmp(name, "funneled") == 0) return MPI_THREAD_FUNNELED;
  if (strcmp(name, "serialized") == 0) return MPI_THREAD_SERIALIZED;
  if (strcmp(name, "multiple") == 0) return MPI_THREAD_MULTIPLE;
  reject(name);
}

static void run_on(const char* flavors, const struct scenario* scenario) {
  static const char* const names[] = {"create", "allocate", "dynamic", "shared"};
  bool ran = false;
  for (flavor = CREATE; flavor <= SHARED; flavor++) {
    if (!strstr(flavors, names[flavor])) continue;
    set_context(scenario->name, names[flavor]);
    scenario->run();
    MPI_Barrier(MPI_COMM_WORLD);
    ran = true;
  }
  if (!ran) reject(flavors);
}

int run_scenarios(int argc, char** argv, const struct scenario* table) {
  const char* flavors = "create";
  int level = MPI_THREAD_SINGLE, next = 1;
  for (; next < argc && argv[next][0] == '-'; next++) {
    if (strncmp(argv[next], "--threads=", 10) == 0)
      level = thread_level(argv[next] + 10);
    else if (strncmp(argv[next], "--flavors=", 10) == 0)
      flavors = argv[next] + 10;
    else
      reject(argv[next]);
  }
  begin_case(level);
  for (const struct scenario* each = table; next == argc && each->name; each++)
    run_on(flavors, each);
  for (; next < argc; next++) {
    char* equals = strchr(argv[next], '=');
    amount = equals ? equals + 1 : NULL;
    if (equals) *equals = '\0';
    const struct scenario* named = table;
    while (named->name && strcmp(named->name, argv[next]) != 0) named++;
    if (!named->name) reject(argv[next]);
    run_on(flavors, named);
  }
  return end_case();
}
