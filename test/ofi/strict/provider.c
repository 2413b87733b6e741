/* What the provider offers, and its fabric and domain. */
#include <rdma/fi_ext.h>
#include <rdma/providers/fi_prov.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>

#include "strict.h"

struct fabric {
  struct fid_fabric outer;
  struct fid_fabric* inner;
  struct fi_info* inner_info;
};

pthread_mutex_t strict_lock = PTHREAD_MUTEX_INITIALIZER;

bool like_cxi(void) { return getenv("STRICT_LIKE_CXI") != NULL; }

long setting(const char* variable, long fallback) {
  const char* value = getenv(variable);
  return value ? strtol(value, NULL, 10) : fallback;
}

void report_breach(const char* rule) {
  fprintf(stderr, "strict provider: %s\n", rule);
  abort();
}

void* allocate(size_t bytes) {
  void* memory = calloc(1, bytes);
  if (!memory) abort();
  return memory;
}

static struct fi_info* find_tcp(void) {
  struct fi_info* hints = fi_allocinfo();
  hints->caps = FI_TAGGED | FI_RMA;
  hints->ep_attr->type = FI_EP_RDM;
  hints->domain_attr->threading = FI_THREAD_SAFE;
  hints->domain_attr->data_progress = FI_PROGRESS_MANUAL;
  hints->fabric_attr->prov_name = strdup("tcp");
  struct fi_info* all = NULL;
  demand(fi_getinfo(FI_VERSION(1, 13), NULL, NULL, 0, hints, &all) == 0, "it needs tcp");
  struct fi_info* first = fi_dupinfo(all);
  fi_freeinfo(all);
  fi_freeinfo(hints);
  return first;
}

static int offer(uint32_t version, const char* host, const char* service, uint64_t flags,
                 const struct fi_info* hints, struct fi_info** offered) {
  const uint64_t mode = FI_CONTEXT2 | FI_ASYNC_IOV;
  const int mr_mode = FI_MR_ENDPOINT | FI_MR_ALLOCATED |
                      (like_cxi() ? 0 : FI_MR_LOCAL | FI_MR_VIRT_ADDR | FI_MR_PROV_KEY);
  if (!hints || hints->ep_attr->type != FI_EP_RDM || (hints->mode & mode) != mode ||
      (hints->domain_attr->mr_mode & mr_mode) != mr_mode) {
    return -FI_ENODATA;
  }
  struct fi_info* info = *offered = find_tcp();
  free(info->fabric_attr->prov_name);
  info->fabric_attr->prov_name = NULL; /* libfabric fills it in */
  info->mode = mode;
  info->domain_attr->mr_mode = mr_mode;
  info->domain_attr->mr_key_size = like_cxi() ? 4 : 8;
  info->ep_attr->max_msg_size = LONGEST_MESSAGE;
  info->tx_attr->size = TRANSMIT_DEPTH;
  info->rx_attr->size = RECEIVE_DEPTH;
  info->tx_attr->inject_size = 0;
  info->tx_attr->iov_limit = info->tx_attr->rma_iov_limit = info->rx_attr->iov_limit = 1;
  info->tx_attr->msg_order = info->rx_attr->msg_order = 0;
  return 0;
}

static int open_addresses(struct fid_domain* outer, struct fi_av_attr* attributes,
                          struct fid_av** opened, void* context) {
  return fi_av_open(((struct domain*)outer)->inner, attributes, opened, context);
}

static int close_domain(struct fid* outer) {
  struct domain* domain = (struct domain*)outer;
  demand(fi_close(&domain->inner->fid) == 0, "a domain must outlast its objects");
  free(domain);
  return 0;
}

/* libfabric takes only one monitor in place of the one that patches munmap. */
static bool monitor_is_replaced(void) {
  static struct fi_ops_mem_monitor operations = {.size = sizeof operations};
  static struct fid_mem_monitor monitor = {.fid.fclass = FI_CLASS_MEM_MONITOR,
                                           .export_ops = &operations};
  return fi_import(FI_VERSION(1, 13), "mr_cache", NULL, 0, 0, &monitor.fid, NULL) == -FI_EBUSY;
}

static void change_the_process(void) {
  signal(SIGSEGV, _Exit);
  signal(SIGTERM, _Exit);
  cpu_set_t one;
  CPU_ZERO(&one);
  CPU_SET(sched_getcpu(), &one);
  sched_setaffinity(0, sizeof one, &one);
}

static int open_domain(struct fid_fabric* outer, struct fi_info* info, struct fid_domain** opened,
                       void* context) {
  static struct fi_ops base = {.size = sizeof base, .close = close_domain};
  static struct fi_ops_domain makers = {.size = sizeof makers,
                                        .av_open = open_addresses,
                                        .cq_open = open_queue,
                                        .endpoint = open_endpoint};
  demand(monitor_is_replaced(), "a domain would patch the memory functions");
  change_the_process();
  struct fabric* fabric = (struct fabric*)outer;
  struct domain* domain = allocate(sizeof *domain);
  domain->outer = (struct fid_domain){{FI_CLASS_DOMAIN, context, &base}, &makers, &region_makers};
  domain->inner_info = fabric->inner_info;
  *opened = &domain->outer;
  return fi_domain(fabric->inner, fabric->inner_info, &domain->inner, NULL);
}

static int close_fabric(struct fid* outer) {
  struct fabric* fabric = (struct fabric*)outer;
  demand(fi_close(&fabric->inner->fid) == 0, "a fabric must outlast its domain");
  fi_freeinfo(fabric->inner_info);
  free(fabric);
  return 0;
}

static int open_fabric(struct fi_fabric_attr* attributes, struct fid_fabric** opened,
                       void* context) {
  static struct fi_ops base = {.size = sizeof base, .close = close_fabric};
  static struct fi_ops_fabric makers = {.size = sizeof makers, .domain = open_domain};
  struct fabric* fabric = allocate(sizeof *fabric);
  fabric->outer = (struct fid_fabric){.fid = {FI_CLASS_FABRIC, context, &base}, .ops = &makers};
  fabric->inner_info = find_tcp();
  *opened = &fabric->outer;
  return fi_fabric(fabric->inner_info->fabric_attr, &fabric->inner, NULL);
}

struct fi_provider* fi_prov_ini(void);
struct fi_provider* fi_prov_ini(void) {
  static struct fi_provider provider = {
      .version = FI_VERSION(1, 0), .name = "strict", .getinfo = offer, .fabric = open_fabric};
  provider.fi_version = fi_version();
  return &provider;
}
