/* Passes on every call of the OpenSHMEM library but those that list-news knows to bring no news. So
 * a call that a later release adds is safe without a change. */
#include "oshmem/shmem/news.h"

static atomic_int running;
static void (*_Atomic listener)(void);

const atomic_int* sluice_report_shmem_news(void (*note)(void)) {
  listener = note;
  return &running;
}

void sluice_enter_call(void) { running++; }

void sluice_leave_call(void) {
  void (*note)(void) = listener;
  if (note) note();
  running--;
}

/* No such call has more arguments, and each argument and result is an integer or a pointer. So one
 * signature passes on any of them unchanged. */
#define PARAMETERS \
  long a, long b, long c, long d, long e, long f, long g, long h, long i, long j, long k
#define ARGUMENTS a, b, c, d, e, f, g, h, i, j, k
typedef long Call(PARAMETERS);

struct entry {
  const char* name;
  Call* _Atomic next;
};

/* The entry comes last, so that the other arguments stay where they are. */
__attribute__((noinline)) static long pass_on(PARAMETERS, struct entry* entry) {
  if (!entry->next) entry->next = (Call*)sluice_find_next(entry->name);
  sluice_enter_call();
  const long result = entry->next(ARGUMENTS);
  sluice_leave_call();
  return result;
}

/* Weak, as preload.c defines some of these names itself. */
#define NEWS(call)                                                   \
  __attribute__((weak)) long call_##call(PARAMETERS) __asm__(#call); \
  long call_##call(PARAMETERS) {                                     \
    static struct entry entry = {.name = #call};                     \
    return pass_on(ARGUMENTS, &entry);                               \
  }

/* NOLINTBEGIN(readability-identifier-naming,bugprone-reserved-identifier) */
#include "oshmem/news-calls.h"
/* NOLINTEND(readability-identifier-naming,bugprone-reserved-identifier) */
