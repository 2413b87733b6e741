/* The vendors' functions, as far as Sluice and the tests call them. */
#include <stdint.h>
#include <stdlib.h>

#include "stand-in.h"

enum { INVALID_VALUE = 1, INVALID_CONTEXT = 201, COPY_FAILED = 999 };

static int outcome(bool copied) { return copied ? 0 : COPY_FAILED; }

static int allocate(void** address, enum memory kind, size_t bytes) {
  *address = stand_in_allocate(kind, NULL, bytes);
  return 0;
}

/* CUDA. A copy needs a current context, and memory has none of its own, as if from a pool. */

static _Thread_local void* current;
static int primary;

int cuInit(unsigned flags) { return flags == 0 ? 0 : INVALID_VALUE; }
int cuDevicePrimaryCtxRetain(void** context, int device) {
  *context = &primary;
  return device == 0 ? 0 : INVALID_VALUE;
}
int cuCtxPushCurrent_v2(void* context) {
  current = context;
  return context == &primary ? 0 : INVALID_CONTEXT;
}
int cuCtxPopCurrent_v2(void** context) {
  *context = current;
  current = NULL;
  return 0;
}
int cuStreamSynchronize(void* stream) { return current && !stream ? 0 : INVALID_CONTEXT; }
int cuMemAlloc_v2(void** address, size_t bytes) { return allocate(address, DEVICE, bytes); }
int cuMemAllocHost_v2(void** address, size_t bytes) { return allocate(address, PINNED, bytes); }
int cuMemAllocManaged(void** address, size_t bytes, unsigned flags) {
  return flags == 1 ? allocate(address, MANAGED, bytes) : INVALID_VALUE;
}
int cuMemFree_v2(void* address) {
  stand_in_free(address);
  return 0;
}
int cuMemFreeHost(void* address) { return cuMemFree_v2(address); }

int cuPointerGetAttribute(void* data, int attribute, const void* address) {
  enum { CONTEXT = 1, MEMORY_TYPE = 2, IS_MANAGED = 8, DEVICE_ORDINAL = 9 };
  const enum memory kind = stand_in_kind(address);
  if (kind == UNKNOWN) return INVALID_VALUE;
  switch (attribute) {
    case CONTEXT: *(void**)data = NULL; return 0;
    case MEMORY_TYPE: *(unsigned*)data = kind == PINNED ? 1 : 2; return 0;
    case IS_MANAGED: *(unsigned*)data = kind == MANAGED; return 0;
    case DEVICE_ORDINAL: *(int*)data = 0; return 0;
    default: return INVALID_VALUE;
  }
}

int cuMemcpyHtoD_v2(void* into, const void* from, size_t bytes) {
  return current ? outcome(stand_in_copy(true, into, bytes, from, bytes, bytes, 1))
                 : INVALID_CONTEXT;
}
int cuMemcpyDtoH_v2(void* into, const void* from, size_t bytes) {
  return current ? outcome(stand_in_copy(false, into, bytes, from, bytes, bytes, 1))
                 : INVALID_CONTEXT;
}

struct cuda_rows {
  struct {
    size_t x, y;
    int type;
    void *host, *device, *array;
    size_t pitch;
  } from, into;
  size_t width, height;
};

int cuMemcpy2D_v2(const struct cuda_rows* rows) {
  if (!current) return INVALID_CONTEXT;
  const bool to_device = rows->into.type == 2;
  return outcome(stand_in_copy(to_device, to_device ? rows->into.device : rows->into.host,
                               rows->into.pitch, to_device ? rows->from.host : rows->from.device,
                               rows->from.pitch, rows->width, rows->height));
}

/* HIP, of ROCm 6, or of ROCm 5 with STAND_IN_ROCM5 set. */

struct hip_attributes {
  int type, device;
  const void *device_pointer, *host_pointer;
  int managed;
  unsigned flags;
};

int hipPointerGetAttributes(struct hip_attributes* found, const void* address) {
  static const int rocm5[] = {[PINNED] = 0, [DEVICE] = 1, [MANAGED] = 0};
  static const int rocm6[] = {[UNKNOWN] = 0, [PINNED] = 1, [DEVICE] = 2, [MANAGED] = 3};
  const bool old = getenv("STAND_IN_ROCM5");
  const enum memory kind = stand_in_kind(address);
  if (old && kind == UNKNOWN) return INVALID_VALUE;
  *found = (struct hip_attributes){.type = (old ? rocm5 : rocm6)[kind],
                                   .device_pointer = address,
                                   .host_pointer = kind == DEVICE ? NULL : address,
                                   .managed = kind == MANAGED};
  return 0;
}

int hipMemcpy2D(void* into, size_t into_pitch, const void* from, size_t from_pitch, size_t width,
                size_t rows, int direction) {
  return outcome(stand_in_copy(direction == 1, into, into_pitch, from, from_pitch, width, rows));
}
int hipMemcpy(void* into, const void* from, size_t bytes, int direction) {
  return hipMemcpy2D(into, bytes, from, bytes, bytes, 1, direction);
}

/* Level Zero. Every handle is the same one. */

struct ze_properties {
  int structure;
  void* next;
  int type;
};
struct ze_queue {
  int structure;
  void* next;
  uint32_t ordinal, index, flags;
  int mode;
};
struct ze_region {
  uint32_t x, y, z, width, height, depth;
};

static int handle;

int zeDriverGet(uint32_t* count, void** drivers) {
  *count = 1;
  if (drivers) *drivers = &handle;
  return 0;
}
int zeContextCreate(void* driver, const int* structure, void** context) {
  *context = driver;
  return *structure == 0xd ? 0 : INVALID_VALUE;
}
int zeMemGetAllocProperties(void* context, const void* address, struct ze_properties* found,
                            void** device) {
  found->type = (int)stand_in_kind(address);
  *device = context;
  return context == &handle && found->structure == 0x17 ? 0 : INVALID_VALUE;
}
int zeCommandListCreateImmediate(void* context, void* device, const struct ze_queue* queue,
                                 void** list) {
  *list = context;
  return device == &handle && queue->structure == 0xe && queue->mode == 1 ? 0 : INVALID_VALUE;
}
int zeCommandListAppendMemoryCopyRegion(void* list, void* into, const struct ze_region* region,
                                        uint32_t into_pitch, uint32_t into_slice, const void* from,
                                        const struct ze_region* from_region, uint32_t from_pitch) {
  if (list != &handle || into_slice != 0 || region->width != from_region->width)
    return INVALID_VALUE;
  return outcome(stand_in_copy(stand_in_kind(into) >= DEVICE, into, into_pitch, from, from_pitch,
                               region->width, region->height));
}
int zeCommandListAppendMemoryCopy(void* list, void* into, const void* from, size_t bytes) {
  if (list != &handle) return INVALID_VALUE;
  return outcome(stand_in_copy(stand_in_kind(into) >= DEVICE, into, bytes, from, bytes, bytes, 1));
}
