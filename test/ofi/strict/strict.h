/* "strict": a libfabric provider for tests, which stands in for cxi, opx, efa and verbs.
 *
 * It carries its traffic over libfabric's tcp provider, and demands all that those can demand:
 * FI_CONTEXT2, FI_ASYNC_IOV, FI_MR_LOCAL, FI_MR_VIRT_ADDR, FI_MR_ALLOCATED, FI_MR_PROV_KEY and
 * FI_MR_ENDPOINT. It refuses posts at random, starts them only during a poll and out of order, and
 * has no wait object. Like the libraries under real providers, it installs a signal handler and
 * binds the thread. A breach of its rules aborts the process, with a line that names the rule.
 *
 *   FI_PROVIDER_PATH   the folder of libstrict-fi.so
 *   STRICT_LIKE_CXI    if set, the caller chooses 32-bit keys, remote addresses are offsets, and
 * local buffers need no registration STRICT_ENDPOINTS   how many a process may have at once (1)
 *   STRICT_MOST_PINNED registering more bytes than this at once fails
 */
#pragma once

#include <fenv.h>
#include <pthread.h>
#include <rdma/fabric.h>
#include <rdma/fi_domain.h>
#include <rdma/fi_endpoint.h>
#include <rdma/fi_errno.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

enum { LONGEST_MESSAGE = 100000, TRANSMIT_DEPTH = 200, RECEIVE_DEPTH = 24, TAG_BITS = 48 };
/* A key of the provider's is the region's address, and below it a serial number of so many bits. */
enum { SERIAL_BITS = 16 };

struct domain {
  struct fid_domain outer;
  struct fid_domain* inner;
  struct fi_info* inner_info;
  struct endpoint* endpoint;
  int bound_regions;
  bool lost_region; /* one was closed while a post used it */
};

struct region {
  struct fid_mr outer;
  struct fid_mr* inner;
  struct domain* domain;
  uintptr_t start;
  size_t bytes;
  uint64_t access;
  uint64_t key;
  bool bound, enabled;
  int posts;
};

extern pthread_mutex_t strict_lock;

bool like_cxi(void);
long setting(const char* variable, long fallback);
__attribute__((noreturn)) void report_breach(const char* rule);
__attribute__((returns_nonnull)) void* allocate(size_t bytes);

static inline void demand(bool holds, const char* rule) {
  if (!holds) report_breach(rule);
  if (fegetexcept() != 0) report_breach("floating-point traps must be off");
}

int open_queue(struct fid_domain* domain, struct fi_cq_attr* attributes, struct fid_cq** opened,
               void* context);
int open_endpoint(struct fid_domain* domain, struct fi_info* info, struct fid_ep** opened,
                  void* context);
extern struct fi_ops_mr region_makers;
