/* Every registration cache in the process must hear of every munmap, whatever Sluice has started.
 * The scenarios are steps, which a test puts in the order that it wants. They listen as the caches
 * do, so they need no RDMA hardware. The program does not link UCX, which would load it early. */
#include <dlfcn.h>
#include <gnu/lib-names.h>
#include <string.h>
#include <sys/mman.h>
#include <ucm/api/ucm.h>

#include "../mpi/support/scenario.h"

enum { BYTES = 1 << 20, MAPPINGS = 8, CODE_BYTES = 32 };

static void* volatile watched;
static volatile int heard;

static int unmappings_heard(void) {
  int count = 0;
  for (int i = 0; i < MAPPINGS; i++) {
    watched = mmap(NULL, BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    heard = 0;
    munmap(watched, BYTES);
    count += heard;
  }
  return count;
}

static void* find(void* library, const char* name) {
  void* found = dlsym(library, name);
  if (found) return found;
  fprintf(stderr, "needs %s\n", name);
  exit(2);
}

/* Uses a window across hosts, which must overwrite none of libc's functions. */
static void window(void) {
  static const char* const hooked[] = {"mmap", "munmap", "mremap", "madvise",
                                       "brk",  "sbrk",   "shmat",  "shmdt"};
  enum { HOOKED = sizeof hooked / sizeof *hooked };
  void* libc = dlopen(LIBC_SO, RTLD_LAZY | RTLD_NOLOAD);
  char before[HOOKED][CODE_BYTES];
  for (int i = 0; i < HOOKED; i++) memcpy(before[i], find(libc, hooked[i]), CODE_BYTES);

  struct window used = open_window(sizeof(int64_t));
  begin_ring_epoch(&used, LOCK_ALL);
  put_word(&used, right, 0, rank + 1);
  end_ring_epoch(&used, LOCK_ALL);
  expect(own_word(&used, 0), left + 1, "the word");
  close_window(&used);

  for (int i = 0; i < HOOKED; i++)
    expect(memcmp(before[i], find(libc, hooked[i]), CODE_BYTES) != 0, false, "a new %s", hooked[i]);
}

typedef void OpalListener(void* start, size_t bytes, void* unused, bool from_malloc);

static void hear_opal(void* start, size_t bytes, void* unused, bool from_malloc) {
  (void)bytes, (void)unused, (void)from_malloc;
  if (start == watched) heard = 1;
}

/* Starts Open MPI's hooks, unless they run already. */
static void opal_hears(void) {
  if (!dlsym(RTLD_DEFAULT, "opal_mem_hooks_register_release")) {
    if (rank == 0) puts("skipped: this MPI has no OPAL");
    MPI_Finalize();
    exit(0);
  }
  int (*open_framework)(void*, int) = find(RTLD_DEFAULT, "mca_base_framework_open");
  int (*listen)(OpalListener*, void*) = find(RTLD_DEFAULT, "opal_mem_hooks_register_release");
  int (*stop_listening)(OpalListener*) = find(RTLD_DEFAULT, "opal_mem_hooks_unregister_release");
  open_framework(find(RTLD_DEFAULT, "opal_memory_base_framework"), 0);
  expect(listen(hear_opal, NULL), 0, "Open MPI's answer to a listener");
  expect(unmappings_heard(), MAPPINGS, "unmappings that Open MPI heard of");
  stop_listening(hear_opal);
}

static void hear_ucm(ucm_event_type_t type, ucm_event_t* event, void* unused) {
  (void)type, (void)unused;
  if (event->vm_unmapped.address == watched) heard = 1;
}

static void load_ucx(void) { expect(!dlopen("libucs.so.0", RTLD_NOW), false, "UCX is missing"); }

/* A UCX that refuses a listener knows that it is deaf, and keeps no cache. */
static void ask_ucx(bool may_refuse) {
  void* ucm = dlopen("libucm.so.0", RTLD_LAZY | RTLD_NOLOAD);
  __typeof__(ucm_set_event_handler)* listen = find(ucm, "ucm_set_event_handler");
  __typeof__(ucm_unset_event_handler)* stop_listening = find(ucm, "ucm_unset_event_handler");
  if (listen(UCM_EVENT_VM_UNMAPPED, 0, hear_ucm, NULL) != UCS_OK) {
    expect(may_refuse, true, "UCX may go without a cache");
    return;
  }
  expect(unmappings_heard(), MAPPINGS, "unmappings that UCX heard of");
  stop_listening(UCM_EVENT_VM_UNMAPPED, hear_ucm, NULL);
}

static void ucx_hears(void) { ask_ucx(false); }
static void ucx_hears_or_refuses(void) { ask_ucx(true); }

int main(int argc, char** argv) {
  static const struct scenario scenarios[] = {
      {"window", window},
      {"opal-hears", opal_hears},
      {"load-ucx", load_ucx},
      {"ucx-hears", ucx_hears},
      {"ucx-hears-or-refuses", ucx_hears_or_refuses},
      {NULL, NULL},
  };
  return run_scenarios(argc, argv, scenarios);
}
