/* libsluice-mpi.so defines the MPI_ and the PMPI_ name of each call that Sluice serves, or that can
 * bring the read cache news of a write. It needs only the C library, so a process without MPI, or
 * without windows, loads nothing else.
 *
 * Each name is a jump through its entry in a table. Its first call chooses where that leads:
 * - An MPI_ name that a profiler defines goes to the profiler, which comes back by the PMPI_ name.
 * - A call that Sluice serves goes to the front end, once the first window has loaded that.
 * - Any other goes to the MPI: straight, or through pass_on() if its return must be noted.
 * Whatever changes one of these answers has all entries choose again. */
#include "ompi/mpi/preload/entries.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>

#include "ompi/mpi/preload/imports.h"
#include "ompi/mpi/preload/libraries.h"
#include "ompi/mpi/preload/wait_loop.h"

/* No call has more arguments, and each is an integer or a pointer. So one signature passes on any
 * call unchanged, also one of another ABI. */
#define PARAMETERS                                                                                \
  long a, long b, long c, long d, long e, long f, long g, long h, long i, long j, long k, long l, \
      long m
#define ARGUMENTS a, b, c, d, e, f, g, h, i, j, k, l, m
typedef long Call(PARAMETERS);

/* The build makes listed-calls.h from mpi.h. Each call has two entries, the PMPI_ one second. */
enum {
#define X(name, window) ENTRY_##name, ENTRY_P##name,
#include "ompi/listed-calls.h"
#undef X
  ENTRIES
};

#define X(name, window) static Call slow_##name, slow_P##name;
#include "ompi/listed-calls.h"
#undef X

static const struct {
  const char* symbol;
  Call* slow; /* calls pass_on() for this entry */
  int window; /* the place of that argument, from 1, if there is one */
} entries[ENTRIES] = {
#define X(name, window) {#name, slow_##name, window}, {"P" #name, slow_P##name, window},
#include "ompi/listed-calls.h"
#undef X
};

static Call* _Atomic jumps[ENTRIES] = {
#define X(name, window) slow_##name, slow_P##name,
#include "ompi/listed-calls.h"
#undef X
};

/* Where pass_on() leads. Null while the entry has yet to choose. */
static Call* _Atomic passed_to[ENTRIES];
/* Held to choose. The dynamic linker, which has a lock too, is never called under it. */
static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;

static void (*_Atomic news_listener)(void);
static atomic_int open_sessions;
static atomic_bool serial;
const struct sluice_calls* _Atomic front_end;

static void note_news(void) {
  void (*note)(void) = news_listener;
  if (note) note();
}

static int count_sessions(int change) { return atomic_fetch_add(&open_sessions, change) + change; }

static bool world_is_serial(void) { return serial; }

static bool starts_world(int entry) { return (entry | 1) == ENTRY_PMPI_Init_thread; }

static void choose_again(void) {
  pthread_mutex_lock(&mutex);
  for (int entry = 0; entry < ENTRIES; entry++) {
    passed_to[entry] = NULL;
    jumps[entry] = entries[entry].slow;
  }
  pthread_mutex_unlock(&mutex);
}

#ifdef MPI_SESSION_NULL
/* The front end must know of sessions that began before it was loaded. */
static long start_session(PARAMETERS) {
  const int code = (int)((Call*)require_next("PMPI_Session_init"))(ARGUMENTS);
  if (code == MPI_SUCCESS && count_sessions(1) == 1) choose_again(); /* it may bring threads */
  return code;
}

static long end_session(PARAMETERS) {
  const int code = (int)((Call*)require_next("PMPI_Session_finalize"))(ARGUMENTS);
  if (code == MPI_SUCCESS) count_sessions(-1);
  return code;
}
#endif

/* Sluice's own function for the entry, if it has one by now. */
static Call* own_function(int entry) {
  const struct sluice_calls* served = front_end;
  const int call = entry | 1;
#define SERVED(name) \
  if (served && call == ENTRY_PMPI_##name) return (Call*)(void*)served->name;
  SLUICE_SERVED_CALLS(SERVED)
#undef SERVED
#ifdef MPI_SESSION_NULL
  if (call == ENTRY_PMPI_Session_init) return start_session;
  if (call == ENTRY_PMPI_Session_finalize) return end_session;
#endif
  return NULL;
}

static bool makes_window(int entry) {
#define OR_IS(name) || (entry | 1) == ENTRY_PMPI_##name
  return false SLUICE_CREATORS(OR_IS);
#undef OR_IS
}

static void start_serving(void) {
  static struct sluice_calls served;
  static const struct sluice_preload given = {find_next, note_news, count_sessions,
                                              poll_in_wait_loop, world_is_serial};
  if (!load_front_end(&served, &given)) return;
  front_end = &served;
  choose_again();
}

/* A profiler that finds the MPI's function by dlsym would not come back, but take Sluice's window
 * to the MPI. So it gets only the calls that Sluice does not serve. */
static bool is_profiler(int entry, const void* next) {
  const char* pmpi_name = entries[entry | 1].symbol;
  return next != find_next(pmpi_name) && imports(next, pmpi_name);
}

/* With threads, returns are noted from the start: one of them may be waiting in a call already
 * when another turns the read cache on. */
static Call* choose(int entry) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  if (makes_window(entry)) pthread_once(&once, start_serving);
  Call* next = require_next(entries[entry].symbol);
  const bool profiled = is_profiler(entry, next);
  const bool threads = !serial && mpi_may_have_threads();

  pthread_mutex_lock(&mutex);
  Call* chosen = profiled ? next : own_function(entry);
  if (!chosen) {
    const bool noted = news_listener || threads || open_sessions > 0 || entries[entry].window > 0 ||
                       starts_world(entry);
    passed_to[entry] = next;
    chosen = noted ? entries[entry].slow : next;
  }
  jumps[entry] = chosen;
  pthread_mutex_unlock(&mutex);
  return chosen;
}

/* A call with a window comes here if it is an extension that Sluice does not know. The MPI would
 * apply it to the empty window that gave Sluice's its handle. */
__attribute__((noinline)) static long pass_on(PARAMETERS, int entry) {
  Call* next = passed_to[entry];
  if (!next) return choose(entry)(ARGUMENTS);
  const struct sluice_calls* served = entries[entry].window > 0 ? front_end : NULL;
  if (served) {
    const long window = (const long[]){ARGUMENTS}[entries[entry].window - 1];
    const int code = served->refuse_unknown(entries[entry & ~1].symbol, (MPI_Win)window);
    if (code != MPI_SUCCESS) return code;
  }
  const long result = next(ARGUMENTS);
  if (starts_world(entry) && (int)result == MPI_SUCCESS)
    serial = *(const int*)d < MPI_THREAD_MULTIPLE;
  note_news();
  return result;
}

/* The engine calls this when it turns the read cache on. From then on, each call that can bring
 * news calls `note` as it returns. False if some would not. */
__attribute__((visibility("default"))) bool sluice_report_mpi_news(void (*note)(void)) {
  if (news_listener == note) return true;
  if (!sees_all_calls()) return false;
  news_listener = note;
  choose_again();
  return true;
}

#define DEFINE(name)                                                                   \
  static long slow_##name(PARAMETERS) { return pass_on(ARGUMENTS, ENTRY_##name); }     \
  __attribute__((visibility("default"))) long entry_##name(PARAMETERS) __asm__(#name); \
  long entry_##name(PARAMETERS) { return jumps[ENTRY_##name](ARGUMENTS); }
#define X(name, window) DEFINE(name) DEFINE(P##name)
#include "ompi/listed-calls.h"
