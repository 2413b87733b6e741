/* Registered memory. A region has no key until it is bound to the endpoint and enabled. */
#include <limits.h>
#include <stdatomic.h>
#include <sys/mman.h>
#include <unistd.h>

#include "strict.h"

static int bind_region(struct fid* outer, struct fid* to, uint64_t flags) {
  struct region* region = (struct region*)outer;
  demand(to == (struct fid*)region->domain->endpoint && !region->bound,
         "a region is bound once, to the endpoint");
  pthread_mutex_lock(&strict_lock);
  region->bound = true;
  ++region->domain->bound_regions;
  pthread_mutex_unlock(&strict_lock);
  return 0;
}

static int enable_region(struct fid* outer, int command, void* argument) {
  struct region* region = (struct region*)outer;
  demand(command == FI_ENABLE && region->bound, "a region must be bound before it is enabled");
  region->enabled = true;
  region->outer.key = region->key;
  const uint64_t remote = region->access & (FI_REMOTE_READ | FI_REMOTE_WRITE);
  if (!remote) return 0;
  return fi_mr_reg(region->domain->inner, (void*)region->start, region->bytes, remote, 0,
                   region->key, 0, &region->inner, NULL);
}

static int close_region(struct fid* outer) {
  struct region* region = (struct region*)outer;
  if (region->inner) fi_close(&region->inner->fid);
  pthread_mutex_lock(&strict_lock);
  region->domain->bound_regions -= region->bound;
  region->domain->lost_region |= region->posts > 0;
  pthread_mutex_unlock(&strict_lock);
  free(region);
  return 0;
}

static bool is_mapped(uintptr_t start, size_t bytes) {
  const uintptr_t page = start & ~(uintptr_t)(getpagesize() - 1);
  return msync((void*)page, start + bytes - page, MS_ASYNC) == 0;
}

static int register_memory(struct fid* domain, const void* memory, size_t bytes, uint64_t access,
                           uint64_t offset, uint64_t key, uint64_t flags, struct fid_mr** opened,
                           void* context) {
  static struct fi_ops base = {
      .size = sizeof base, .close = close_region, .bind = bind_region, .control = enable_region};
  static _Atomic uint16_t serial;
  const uintptr_t start = (uintptr_t)memory;
  demand(is_mapped(start, bytes), "a region must be allocated");
  demand(!like_cxi() || key <= UINT32_MAX, "a key has 32 bits");
  if (bytes > (size_t)setting("STRICT_MOST_PINNED", LONG_MAX)) return -FI_ENOMEM;
  struct region* region = allocate(sizeof *region);
  *region = (struct region){.outer = {{FI_CLASS_MR, context, &base}, region, FI_KEY_NOTAVAIL},
                            .domain = (struct domain*)domain,
                            .start = start,
                            .bytes = bytes,
                            .access = access,
                            .key = like_cxi() ? key : start << SERIAL_BITS | ++serial};
  *opened = &region->outer;
  return 0;
}

struct fi_ops_mr region_makers = {.size = sizeof region_makers, .reg = register_memory};
