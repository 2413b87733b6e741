#include "stand-in.h"

#include <pthread.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum { MOST_ALLOCATIONS = 64 };

static struct allocation {
  enum memory kind;
  char* address;
  char* backing;
  size_t bytes;
} allocations[MOST_ALLOCATIONS];
static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static _Atomic long queries, copies, copies_left = -1;

static struct allocation find(const void* address) {
  struct allocation found = {UNKNOWN, NULL, NULL, 0};
  pthread_mutex_lock(&mutex);
  for (int i = 0; i < MOST_ALLOCATIONS; i++) {
    if ((uintptr_t)address - (uintptr_t)allocations[i].address < allocations[i].bytes)
      found = allocations[i];
  }
  pthread_mutex_unlock(&mutex);
  return found;
}

static void replace(const void* address, struct allocation with) {
  pthread_mutex_lock(&mutex);
  int i = 0;
  while (allocations[i].address != address) {
    if (++i == MOST_ALLOCATIONS) abort();
  }
  allocations[i] = with;
  pthread_mutex_unlock(&mutex);
}

void* stand_in_allocate(enum memory kind, void* address, size_t bytes) {
  const int flags = MAP_PRIVATE | MAP_ANONYMOUS;
  const int open = PROT_READ | PROT_WRITE;
  char* seen = mmap(address, bytes, kind == DEVICE ? PROT_NONE : open,
                    flags | (address ? MAP_FIXED : 0), -1, 0);
  char* backing = kind == DEVICE ? mmap(NULL, bytes, open, flags | MAP_POPULATE, -1, 0) : seen;
  if (seen == MAP_FAILED || backing == MAP_FAILED) abort();
  replace(NULL, (struct allocation){kind, seen, backing, bytes});
  return seen;
}

void stand_in_free(void* address) {
  const struct allocation old = find(address);
  replace(address, (struct allocation){UNKNOWN, NULL, NULL, 0});
  munmap(old.address, old.bytes);
  if (old.backing != old.address) munmap(old.backing, old.bytes);
}

enum memory stand_in_kind(const void* address) {
  queries++;
  return find(address).kind;
}

bool stand_in_copy(bool to_device, void* into, size_t into_pitch, const void* from,
                   size_t from_pitch, size_t width, size_t rows) {
  const char* device = to_device ? into : from;
  const size_t pitch = to_device ? into_pitch : from_pitch;
  const struct allocation within = find(device);
  const size_t offset = (uintptr_t)device - (uintptr_t)within.address;
  if (within.kind == UNKNOWN || pitch < width || offset + (rows - 1) * pitch + width > within.bytes)
    return false;
  if (copies_left == 0) return false;
  if (copies_left > 0) copies_left--;
  copies++;
  char* to = to_device ? within.backing + offset : into;
  const char* source = to_device ? from : within.backing + offset;
  for (size_t row = 0; row < rows; row++)
    memcpy(to + row * into_pitch, source + row * from_pitch, width);
  return true;
}

long stand_in_queries(void) { return queries; }
long stand_in_copies(void) { return copies; }
void stand_in_fail_after(long count) { copies_left = count; }
