/* libsluice-mpi.so: MPI's one-sided calls, each a jump through a table. It needs only the C
 * library, so a process without MPI, or without windows, loads nothing else. The first window loads
 * the front end, which fills the table.
 *
 * The PMPI_ names are taken too. Fortran's bindings and profilers call those, and would otherwise
 * give Sluice's windows to the MPI. */
#include <dlfcn.h>
#include <libgen.h>
#include <limits.h>
#include <link.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "ompi/mpi/calls.h"

/* No call has more arguments, and each is an integer or a pointer. So one signature passes on any
 * call unchanged, also one of another ABI. */
#define PARAMETERS                                                                                \
  long a, long b, long c, long d, long e, long f, long g, long h, long i, long j, long k, long l, \
      long m
#define ARGUMENTS a, b, c, d, e, f, g, h, i, j, k, l, m
typedef int Call(PARAMETERS);

#define ALL_CALLS(X) SLUICE_CREATORS(X) SLUICE_OTHER_CALLS(X) SLUICE_FORTRAN_CALLS(X)
#define DECLARE(name) static Call first_##name;
ALL_CALLS(DECLARE)

static struct {
#define MEMBER(name) Call* _Atomic name; /* NOLINT(bugprone-macro-parentheses) */
  ALL_CALLS(MEMBER)
} table = {
#define FIRST(name) first_##name,
    ALL_CALLS(FIRST)};

static Dl_info library_of(const void* address) {
  Dl_info library = {0};
  dladdr(address, &library);
  return library;
}

struct listing {
  int skip;
  char name[PATH_MAX];
};

static int copy_name(struct dl_phdr_info* library, size_t size, void* data) {
  (void)size;
  struct listing* listing = data;
  if (listing->skip-- > 0) return 0;
  snprintf(listing->name, sizeof listing->name, "%s", library->dlpi_name);
  return 1;
}

/* Python loads its MPI outside the global scope, where RTLD_NEXT does not look. */
static void* find(const char* name) {
  void* found = dlsym(RTLD_NEXT, name);
  for (int index = 1; !found; index++) {
    struct listing listing = {.skip = index};
    if (!dl_iterate_phdr(copy_name, &listing)) break;
    void* library = dlopen(listing.name, RTLD_LAZY | RTLD_NOLOAD);
    if (!library) continue;
    found = dlsym(library, name);
    if (found && library_of(found).dli_fbase == library_of(&table).dli_fbase) found = NULL;
    dlclose(library);
  }
  return found;
}

#if defined(MPI_ABI_VERSION)
static const char built_for[] = "the standard ABI";
#elif defined(OPEN_MPI)
static const char built_for[] = "Open MPI's ABI";
#else
static const char built_for[] = "MPICH's ABI";
#endif

static const char* running_abi(void) {
  int (*abi_version)(int*, int*) = find("PMPI_Abi_get_version");
  int major = -1;
  int minor = -1;
  if (abi_version) abi_version(&major, &minor);
  if (major > 0) return "the standard ABI";
  return find("ompi_mpi_comm_world") ? "Open MPI's ABI" : "MPICH's ABI";
}

static char front_end_path[PATH_MAX + NAME_MAX];

/* Before the program can change its folder, as this library may be named by a relative path. */
__attribute__((constructor)) static void locate_front_end(void) {
  char own[PATH_MAX] = "";
  if (!realpath(library_of(&table).dli_fname, own)) return;
  snprintf(front_end_path, sizeof front_end_path, "%s/libsluice-pmpi.so", dirname(own));
}

/* The front end links no MPI, so that it serves all that share an ABI. */
static void load_front_end(void) {
  const char* own = library_of(&table).dli_fname;
  if (strcmp(running_abi(), built_for) != 0) {
    fprintf(stderr,
            "sluice: warning: %s is built for %s, but this program has %s, so its MPI serves all "
            "windows\n",
            own, built_for, running_abi());
    return;
  }
  dlopen(library_of(find("PMPI_Comm_rank")).dli_fname, RTLD_LAZY | RTLD_NOLOAD | RTLD_GLOBAL);
  void* library = dlopen(front_end_path, RTLD_LAZY);
  __typeof__(sluice_serve_calls)* serve = library ? dlsym(library, "sluice_serve_calls") : NULL;
  if (!serve) {
    /* Other ranks may have loaded it, and would wait for this one. */
    fprintf(stderr, "sluice: %s cannot load its front end: %s\n", own, dlerror());
    abort();
  }
  struct sluice_calls served;
  serve(&served, find);
#define TAKE(name) table.name = (Call*)(void*)served.name;
  ALL_CALLS(TAKE)
}

static Call* resolve(Call* _Atomic* entry, Call* first, const char* name, bool makes_window) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  if (makes_window) pthread_once(&once, load_front_end);
  if (*entry != first) return *entry;
  Call* own = find(name);
  if (!own) {
    fprintf(stderr, "sluice: the program calls %s, which its MPI lacks\n", name);
    abort();
  }
  atomic_compare_exchange_strong(entry, &first, own);
  return *entry;
}

#define ENTRY(name, function, symbol)                                              \
  __attribute__((visibility("default"))) int function(PARAMETERS) __asm__(symbol); \
  int function(PARAMETERS) { return table.name(ARGUMENTS); }
#define FIRST_CALL(name, symbol, makes_window)                                  \
  static int first_##name(PARAMETERS) {                                         \
    return resolve(&table.name, first_##name, symbol, makes_window)(ARGUMENTS); \
  }
#define C_CALL(name, makes_window)      \
  ENTRY(name, mpi_##name, "MPI_" #name) \
  ENTRY(name, pmpi_##name, "PMPI_" #name) FIRST_CALL(name, "PMPI_" #name, makes_window)
#define CREATOR(name) C_CALL(name, true)
#define OTHER_CALL(name) C_CALL(name, false)
#define FORTRAN_CALL(name) ENTRY(name, fortran_##name, #name) FIRST_CALL(name, #name, false)

/* NOLINTBEGIN(readability-identifier-naming) */
SLUICE_CREATORS(CREATOR)
SLUICE_OTHER_CALLS(OTHER_CALL)
SLUICE_FORTRAN_CALLS(FORTRAN_CALL)
/* NOLINTEND(readability-identifier-naming) */
