/* libsluice-shmem.so: mends those of Open MPI's OpenSHMEM calls that no component can reach,
 * through the profiling interface. It needs only the C library, so other processes may inherit it.
 */
#include <dlfcn.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "oshmem/shmem/news.h"
#include "oshmem/shmem/team_queries.h"

/* Python loads a library outside the global scope, where RTLD_NEXT does not look. */
static void* find_in(const char* library, const char* name) {
  void* loaded = dlopen(library, RTLD_LAZY | RTLD_NOLOAD);
  if (!loaded) return dlsym(RTLD_NEXT, name);
  void* found = dlsym(loaded, name);
  dlclose(loaded);
  return found;
}

static void* find(const char* name) {
  void* found = find_in("liboshmem.so.40", name);
  if (!found) found = dlsym(RTLD_NEXT, name + 1); /* another OpenSHMEM may have no pshmem_ names */
  if (found) return found;
  fprintf(stderr, "sluice: the program's OpenSHMEM lacks %s\n", name);
  abort();
}

void* sluice_find_next(const char* name) {
  void* found = dlsym(RTLD_NEXT, name);
  return found ? found : find(name);
}

/* The library's own shmem_NAME, which returns RESULT and takes the other types. */
#define OWN(NAME, RESULT, ...)                 \
  ({                                           \
    static void* _Atomic found;                \
    if (!found) found = find("pshmem_" #NAME); \
    (RESULT(*)(__VA_ARGS__))(void*) found;     \
  })

/* The pointer that a collective call gives. Such a call is news. */
#define COLLECTIVE(CALL) \
  ({                     \
    sluice_enter_call(); \
    void* result = CALL; \
    sluice_leave_call(); \
    result;              \
  })

static void barrier(void) {
  sluice_enter_call();
  OWN(barrier_all, void, void)();
  sluice_leave_call();
}

/* No bytes give a null pointer, and no barrier. */
void* shmem_malloc(size_t bytes) {
  return bytes ? COLLECTIVE(OWN(malloc, void*, size_t)(bytes)) : NULL;
}

void* shmem_align(size_t alignment, size_t bytes) {
  return bytes ? COLLECTIVE(OWN(align, void*, size_t, size_t)(alignment, bytes)) : NULL;
}

void* shmem_malloc_with_hints(size_t bytes, long hints) {
  return bytes ? COLLECTIVE(OWN(malloc_with_hints, void*, size_t, long)(bytes, hints)) : NULL;
}

/* Open MPI zeroes after its barrier, and so wipes a put that follows the call. */
void* shmem_calloc(size_t count, size_t size) {
  size_t bytes = 0;
  void* block = __builtin_mul_overflow(count, size, &bytes) ? NULL : shmem_malloc(bytes);
  if (!block) return NULL;
  memset(block, 0, bytes);
  barrier();
  return block;
}

/* Open MPI moves the block before its barrier, and so loses a put that is still on its way. */
void* shmem_realloc(void* block, size_t bytes) {
  if (!block) return shmem_malloc(bytes);
  barrier();
  return COLLECTIVE(OWN(realloc, void*, void*, size_t)(block, bytes));
}

void* shmalloc(size_t bytes) { return shmem_malloc(bytes); }
void* shmemalign(size_t alignment, size_t bytes) { return shmem_align(alignment, bytes); }
void* shrealloc(void* block, size_t bytes) { return shmem_realloc(block, bytes); }

/* Open MPI returns an error code in place of the value. */
uint64_t shmem_signal_fetch(const uint64_t* signal) {
  return OWN(uint64_atomic_fetch, uint64_t, const uint64_t*, int)(signal, OWN(my_pe, int, void)());
}

#define STRIDED \
  char *into, const char *from, ptrdiff_t into_stride, ptrdiff_t from_stride, size_t count, int pe
#define STRIDED_ARGUMENTS into, from, into_stride, from_stride, count, pe

/* Open MPI waits for each element of a strided get. These wait once. */
static void get_strided(STRIDED, ptrdiff_t width) {
  if (count == 0) return;
  /* A quiet would also wait for other PEs, where loads need not wait at all. */
  const bool blocks = count == 1 || OWN(ptr, void*, const void*, int)(from, pe) != NULL;
  void (*get)(void*, const void*, size_t, int) =
      blocks ? OWN(getmem, void, void*, const void*, size_t, int)
             : OWN(getmem_nbi, void, void*, const void*, size_t, int);
  for (ptrdiff_t i = 0; i < (ptrdiff_t)count; i++)
    get(into + i * into_stride * width, from + i * from_stride * width, width, pe);
  if (!blocks) OWN(quiet, void, void)();
}

static void get_strided_in(void* context, STRIDED, ptrdiff_t width) {
  void (*get)(void*, void*, const void*, size_t, int) =
      OWN(ctx_getmem_nbi, void, void*, void*, const void*, size_t, int);
  for (ptrdiff_t i = 0; i < (ptrdiff_t)count; i++)
    get(context, into + i * into_stride * width, from + i * from_stride * width, width, pe);
  if (count > 0) OWN(ctx_quiet, void, void*)(context);
}

#define IGET(NAME, WIDTH)                                               \
  void shmem_##NAME(STRIDED) { get_strided(STRIDED_ARGUMENTS, WIDTH); } \
  void shmem_ctx_##NAME(void* context, STRIDED) {                       \
    get_strided_in(context, STRIDED_ARGUMENTS, WIDTH);                  \
  }
#define SIGNED_AND_UNSIGNED(NAME, TYPE) \
  IGET(NAME##_iget, sizeof(TYPE)) IGET(u##NAME##_iget, sizeof(TYPE))
#define SIZED(BITS) IGET(iget##BITS, (BITS) / 8) SIGNED_AND_UNSIGNED(int##BITS, int##BITS##_t)

SIGNED_AND_UNSIGNED(char, char)
SIGNED_AND_UNSIGNED(short, short)
SIGNED_AND_UNSIGNED(int, int)
SIGNED_AND_UNSIGNED(long, long)
SIGNED_AND_UNSIGNED(longlong, long long)
SIZED(8)
SIZED(16)
SIZED(32)
SIZED(64)
IGET(iget128, 16)
IGET(schar_iget, 1)
IGET(float_iget, sizeof(float))
IGET(double_iget, sizeof(double))
IGET(longdouble_iget, sizeof(long double))
IGET(size_iget, sizeof(size_t))
IGET(ptrdiff_iget, sizeof(ptrdiff_t))

/* Open MPI prints "Internal error" whenever one of these three rightly answers -1. */
int shmem_team_my_pe(void* team) { return team ? OWN(team_my_pe, int, void*)(team) : -1; }
int shmem_team_n_pes(void* team) { return team ? OWN(team_n_pes, int, void*)(team) : -1; }

int shmem_team_translate_pe(void* from, int pe, void* into) {
  static __typeof__(sluice_translate_pe)* _Atomic served;
  if (!served) served = find_in("mca_spml_sluice.so", "sluice_translate_pe");
  return (served && *served ? *served : OWN(team_translate_pe, int, void*, int, void*))(from, pe,
                                                                                        into);
}
