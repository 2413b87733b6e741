#include "gpu.h"

#include <dlfcn.h>
#include <string.h>

static void* library;
static void* context;

static void require(bool holds, const char* what) {
  if (holds) return;
  fprintf(stderr, "GPU_LIBRARY: %s failed\n", what);
  MPI_Abort(MPI_COMM_WORLD, 2);
  abort();
}

static void* find(const char* name) {
  void* function = dlsym(library, name);
  require(function, name);
  return function;
}

#define CALL(name, types, ...) require(((int(*) types)find(name))(__VA_ARGS__) == 0, name)

static void load(void) {
  if (library) return;
  const char* path = getenv("GPU_LIBRARY");
  library = path ? dlopen(path, RTLD_NOW | RTLD_LOCAL) : NULL;
  require(library, "dlopen");
  CALL("cuInit", (unsigned), 0);
  CALL("cuDevicePrimaryCtxRetain", (void**, int), &context, 0);
}

void* gpu_function(const char* name) {
  load();
  return find(name);
}

/* No context stays current, so Sluice must find its own. */
static void enter(void) {
  load();
  CALL("cuCtxPushCurrent_v2", (void*), context);
}

static void leave(void) {
  void* popped;
  CALL("cuStreamSynchronize", (void*), NULL);
  CALL("cuCtxPopCurrent_v2", (void**), &popped);
}

void* gpu_allocate(enum memory kind, size_t bytes) {
  void* address = NULL;
  enter();
  if (kind == MANAGED) {
    CALL("cuMemAllocManaged", (void**, size_t, unsigned), &address, bytes, 1);
  } else {
    CALL(kind == PINNED ? "cuMemAllocHost_v2" : "cuMemAlloc_v2", (void**, size_t), &address, bytes);
  }
  leave();
  void* zeros = zeroed(bytes, 1);
  kind == PINNED ? (void)memcpy(address, zeros, bytes) : gpu_write(address, zeros, bytes);
  free(zeros);
  return address;
}

void gpu_free(enum memory kind, void* address) {
  enter();
  CALL(kind == PINNED ? "cuMemFreeHost" : "cuMemFree_v2", (void*), address);
  leave();
}

static void copy(const char* name, void* into, const void* from, size_t bytes) {
  enter();
  CALL(name, (void*, const void*, size_t), into, from, bytes);
  leave();
}

void gpu_write(void* into, const void* from, size_t bytes) {
  copy("cuMemcpyHtoD_v2", into, from, bytes);
}

void gpu_read(void* into, const void* from, size_t bytes) {
  copy("cuMemcpyDtoH_v2", into, from, bytes);
}

void gpu_set_word(int64_t* word, int64_t value) { gpu_write(word, &value, sizeof value); }

int64_t gpu_word(const int64_t* word) {
  int64_t value = -1;
  gpu_read(&value, word, sizeof value);
  return value;
}
