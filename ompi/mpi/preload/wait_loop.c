#include "ompi/mpi/preload/wait_loop.h"

#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>

#include "ompi/mpi/preload/imports.h"
#include "ompi/mpi/preload/libraries.h"

static void (*_Atomic poll_in_loop)(void);
static unsigned (*progress_ucx)(void* worker);

static unsigned poll_and_progress_ucx(void* worker) {
  poll_in_loop();
  return progress_ucx(worker);
}

void poll_in_wait_loop(void (*poll)(void)) {
  poll_in_loop = poll;
  progress_ucx = find_next("ucp_worker_progress");
  if (progress_ucx)
    redirect_import(find_next("PMPI_Comm_rank"), "ucp_worker_progress", poll_and_progress_ucx);
}

#if __has_include(<rdma/fi_domain.h>)
#include <rdma/fi_domain.h>

/* fi_cq_read is no symbol, but a member of its queue's table of operations. A queue is opened
 * through its domain's table, and a domain through its fabric's. So each of the MPI's gets a copy
 * of its table in which that one member is ours. A provider that later replaces the table only
 * stops the polls. */
struct table_copy {
  char members[512];
  const void* original;
};

static const void* original_of(const void* table) {
  return ((const struct table_copy*)table)->original;
}

/* A table begins with its size. Null if it cannot be copied. */
static void* copy_table(const void* table) {
  const size_t bytes = *(const size_t*)table;
  struct table_copy* copy =
      bytes > 0 && bytes <= sizeof copy->members ? calloc(1, sizeof *copy) : NULL;
  if (!copy) return NULL;
  memcpy(copy->members, table, bytes);
  copy->original = table;
  return copy;
}

static ssize_t poll_and_read_queue(struct fid_cq* queue, void* entries, size_t count) {
  void (*poll)(void) = poll_in_loop;
  if (poll) poll();
  const struct fi_ops_cq* original = original_of(queue->ops);
  return original->read(queue, entries, count);
}

static int open_queue(struct fid_domain* domain, struct fi_cq_attr* wanted, struct fid_cq** queue,
                      void* context) {
  const struct fi_ops_domain* original = original_of(domain->ops);
  const int code = original->cq_open(domain, wanted, queue, context);
  struct fi_ops_cq* copy = code == 0 ? copy_table((*queue)->ops) : NULL;
  if (!copy) return code;
  copy->read = poll_and_read_queue;
  (*queue)->ops = copy;
  return code;
}

static int open_domain(struct fid_fabric* fabric, struct fi_info* info, struct fid_domain** domain,
                       void* context) {
  const struct fi_ops_fabric* original = original_of(fabric->ops);
  const int code = original->domain(fabric, info, domain, context);
  struct fi_ops_domain* copy = code == 0 ? copy_table((*domain)->ops) : NULL;
  if (!copy) return code;
  copy->cq_open = open_queue;
  (*domain)->ops = copy;
  return code;
}

static int open_fabric(struct fi_fabric_attr* wanted, struct fid_fabric** fabric, void* context) {
  __typeof__(fi_fabric)* original = require_next("fi_fabric");
  const int code = original(wanted, fabric, context);
  struct fi_ops_fabric* copy = code == 0 ? copy_table((*fabric)->ops) : NULL;
  if (!copy) return code;
  copy->domain = open_domain;
  (*fabric)->ops = copy;
  return code;
}

/* MPI_Init opens the queues, and nothing can find them afterwards. */
__attribute__((constructor)) static void watch_fabrics(void) {
  const void* mpi = dlsym(RTLD_NEXT, "PMPI_Comm_rank");
  if (mpi && !dlsym(RTLD_NEXT, "opal_progress_register") && !dlsym(RTLD_NEXT, "MPIX_Async_start"))
    redirect_import(mpi, "fi_fabric", open_fabric);
  dlerror(); /* the program must not find ours */
}
#endif
