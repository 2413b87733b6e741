#include "observe.h"

#include <dirent.h>
#include <dlfcn.h>
#include <glob.h>
#include <sched.h>
#include <string.h>
#include <time.h>

#include "opal/api/c_api.h"

static MPI_T_pvar_session session = MPI_T_PVAR_SESSION_NULL;

static MPI_T_pvar_handle open_handle(const char* name) {
  char full_name[96];
  snprintf(full_name, sizeof full_name, "osc_sluice_%s", name);
  const int class = strstr(name, "_ns")     ? MPI_T_PVAR_CLASS_TIMER
                    : strstr(name, "peak_") ? MPI_T_PVAR_CLASS_HIGHWATERMARK
                                            : MPI_T_PVAR_CLASS_COUNTER;
  int provided, index, count;
  if (session == MPI_T_PVAR_SESSION_NULL) {
    /* Open MPI 4 takes this level for its own. */
    MPI_Query_thread(&provided);
    MPI_T_init_thread(provided, &provided);
    MPI_T_pvar_session_create(&session);
  }
  MPI_T_pvar_handle handle = MPI_T_PVAR_HANDLE_NULL;
  if (MPI_T_pvar_get_index(full_name, class, &index) != MPI_SUCCESS ||
      MPI_T_pvar_handle_alloc(session, index, NULL, &handle, &count) != MPI_SUCCESS) {
    fprintf(stderr, "there is no variable %s\n", full_name);
    MPI_Abort(MPI_COMM_WORLD, 2);
  }
  return handle;
}

bool is_preloaded(void) {
  const char* preload = getenv("LD_PRELOAD");
  return preload && strstr(preload, "libsluice-mpi");
}

/* Only the components register variables with MPI_T. The first window loads the engine. */
static long long engine_counter(const char* name) {
  void* engine = dlopen("libsluice.so", RTLD_LAZY | RTLD_NOLOAD);
  if (!engine) return 0;
  __typeof__(sluice_describe_counter)* describe = dlsym(engine, "sluice_describe_counter");
  __typeof__(sluice_read_counter)* read_counter = dlsym(engine, "sluice_read_counter");
  struct sluice_counter row;
  for (size_t i = 0; describe(i, &row); i++) {
    if (strcmp(row.name, name) == 0) return (long long)read_counter(i);
  }
  abort();
}

long long counter(const char* name) {
  if (is_preloaded()) return engine_counter(name);
  static struct {
    const char* name;
    MPI_T_pvar_handle handle;
  } opened[64];
  int i = 0;
  while (opened[i].name && strcmp(opened[i].name, name) != 0) i++;
  if (!opened[i].name) opened[i].handle = open_handle(opened[i].name = name);
  unsigned long long value = 0;
  expect(MPI_T_pvar_read(session, opened[i].handle, &value), MPI_SUCCESS, "reading %s", name);
  return (long long)value;
}

const char* hint(MPI_Win win, const char* key) {
  static char value[MPI_MAX_INFO_VAL + 1];
  MPI_Info info;
  int found;
  MPI_Win_get_info(win, &info);
  MPI_Info_get(info, key, MPI_MAX_INFO_VAL - 1, value, &found);
  MPI_Info_free(&info);
  return found ? value : "";
}

MPI_Info info_with(const char* key, const char* value) {
  MPI_Info info;
  MPI_Info_create(&info);
  MPI_Info_set(info, key, value);
  return info;
}

long entries_in(const char* folder) {
  DIR* listing = opendir(folder);
  if (!listing) abort();
  long count = -2; /* . and .. */
  while (readdir(listing)) count++;
  closedir(listing);
  return count;
}

long open_descriptors(void) { return entries_in("/proc/self/fd"); }

long mappings(void) {
  FILE* maps = fopen("/proc/self/maps", "r");
  long lines = 0;
  for (int c = getc(maps); c != EOF; c = getc(maps)) lines += c == '\n';
  fclose(maps);
  return lines;
}

/* Returns what follows "NAME:" in the file, or "". */
static const char* status_text(const char* path, const char* name) {
  static _Thread_local char line[256];
  const size_t length = strlen(name);
  FILE* status = fopen(path, "r");
  bool found = false;
  while (status && !found && fgets(line, sizeof line, status))
    found = strncmp(line, name, length) == 0 && line[length] == ':';
  if (status) fclose(status);
  return found ? line + length + 1 : "";
}

unsigned long long status_field(const char* path, const char* name, int base) {
  const char* text = status_text(path, name);
  expect(*text != '\0', true, "%s has %s", path, name);
  return strtoull(text, NULL, base);
}

const char* assist_thread_status(void) {
  static char found[64];
  glob_t threads;
  found[0] = '\0';
  glob("/proc/self/task/*/status", 0, NULL, &threads);
  for (size_t i = 0; i < threads.gl_pathc; i++)
    if (strstr(status_text(threads.gl_pathv[i], "Name"), "sluice"))
      snprintf(found, sizeof found, "%s", threads.gl_pathv[i]);
  globfree(&threads);
  return found[0] ? found : NULL;
}

bool is_stopped(int pid) {
  char pattern[64];
  snprintf(pattern, sizeof pattern, "/proc/%d/task/*/status", pid);
  glob_t threads;
  bool stopped = glob(pattern, 0, NULL, &threads) == 0;
  for (size_t i = 0; i < threads.gl_pathc; i++)
    stopped = stopped && strstr(status_text(threads.gl_pathv[i], "State"), "stopped");
  globfree(&threads);
  return stopped;
}

void pause_ms(long milliseconds) {
  struct timespec rest = {milliseconds / 1000, milliseconds % 1000 * 1000000};
  while (nanosleep(&rest, &rest) != 0) continue;
}
