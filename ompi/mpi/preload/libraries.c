#include "ompi/mpi/preload/libraries.h"

#include <dlfcn.h>
#include <libgen.h>
#include <limits.h>
#include <link.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static char front_end_path[PATH_MAX + NAME_MAX];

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

static void* search_all_libraries(const char* name) {
  void* found = NULL;
  for (int index = 1; !found; index++) {
    struct listing listing = {.skip = index};
    if (!dl_iterate_phdr(copy_name, &listing)) break;
    void* library = dlopen(listing.name, RTLD_LAZY | RTLD_NOLOAD);
    if (!library) continue;
    found = dlsym(library, name);
    if (found && library_of(found).dli_fbase == library_of(front_end_path).dli_fbase) found = NULL;
    dlclose(library);
  }
  return found;
}

/* Null if the process has none. Python loads it outside the global scope, where RTLD_NEXT does not
 * look. */
static void* mpi_library(void) {
  static void* _Atomic library;
  if (library) return library;
  const void* inside = dlsym(RTLD_NEXT, "PMPI_Comm_rank");
  if (!inside) inside = search_all_libraries("PMPI_Comm_rank");
  if (inside) library = dlopen(library_of(inside).dli_fname, RTLD_LAZY | RTLD_NOLOAD);
  return library;
}

void* find_next(const char* name) {
  void* found = dlsym(RTLD_NEXT, name);
  if (!found && mpi_library()) found = dlsym(mpi_library(), name);
  if (!found) dlerror(); /* the program must not find ours */
  return found;
}

void* require_next(const char* name) {
  void* found = find_next(name);
  if (!found) found = search_all_libraries(name);
  if (found) return found;
  fprintf(stderr, "sluice: the program calls %s, which its MPI lacks\n", name);
  abort();
}

#if defined(MPI_ABI_VERSION)
static const char built_for[] = "the standard ABI";
#elif defined(OPEN_MPI)
static const char built_for[] = "Open MPI's ABI";
#else
static const char built_for[] = "MPICH's ABI";
#endif

static const char* running_abi(void) {
  int (*abi_version)(int*, int*) = find_next("PMPI_Abi_get_version");
  int major = -1;
  int minor = -1;
  if (abi_version) abi_version(&major, &minor);
  if (major > 0) return "the standard ABI";
  return find_next("ompi_mpi_comm_world") ? "Open MPI's ABI" : "MPICH's ABI";
}

static bool mpi_says(const char* question) {
  int (*ask)(int*) = require_next(question);
  int answer = 0;
  ask(&answer);
  return answer;
}

/* In Open MPI, MPI_T_init_thread overwrites the level that MPI_Query_thread gives. */
bool mpi_may_have_threads(void) {
  const bool* open_mpi_has_threads = find_next("opal_uses_threads");
  if (open_mpi_has_threads) return *open_mpi_has_threads;
  if (!mpi_says("PMPI_Initialized") || mpi_says("PMPI_Finalized")) return true;
  int (*query)(int*) = require_next("PMPI_Query_thread");
  int level = MPI_THREAD_MULTIPLE;
  query(&level);
  return level == MPI_THREAD_MULTIPLE;
}

bool sees_all_calls(void) {
  const void* receive = find_next("PMPI_Recv");
  if (!receive || receive == dlsym(RTLD_DEFAULT, "PMPI_Recv") ||
      strcmp(running_abi(), built_for) != 0)
    return false;
#ifndef MPI_SESSION_NULL
  if (find_next("PMPI_Session_init")) return false;
#endif
  int (*get_version)(int*, int*) = require_next("PMPI_Get_version");
  int major = 0;
  int minor = 0;
  get_version(&major, &minor);
  return 10 * major + minor <= SLUICE_MPI_RELEASE;
}

/* Before the program can change its folder, as this library may be named by a relative path. */
__attribute__((constructor)) static void locate_front_end(void) {
  char own[PATH_MAX] = "";
  if (!realpath(library_of(front_end_path).dli_fname, own)) return;
  snprintf(front_end_path, sizeof front_end_path, "%s/libsluice-pmpi.so", dirname(own));
}

/* The front end links no MPI, so that it serves all that share an ABI. */
bool load_front_end(struct sluice_calls* served, const struct sluice_preload* given) {
  const char* own = library_of(front_end_path).dli_fname;
  if (strcmp(running_abi(), built_for) != 0) {
    fprintf(stderr,
            "sluice: warning: %s is built for %s, but this program has %s, so its MPI serves all "
            "windows\n",
            own, built_for, running_abi());
    return false;
  }
  dlopen(library_of(find_next("PMPI_Comm_rank")).dli_fname, RTLD_LAZY | RTLD_NOLOAD | RTLD_GLOBAL);
  void* library = dlopen(front_end_path, RTLD_LAZY);
  __typeof__(sluice_serve_calls)* serve = library ? dlsym(library, "sluice_serve_calls") : NULL;
  if (!serve) {
    /* Other ranks may have loaded it, and would wait for this one. */
    fprintf(stderr, "sluice: %s cannot load its front end: %s\n", own, dlerror());
    abort();
  }
  serve(served, given);
  return true;
}
