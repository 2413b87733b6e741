/* Discovering a topology in every rank takes seconds on a large host. So the only one used here is
 * one that the launcher shares, or that Open MPI has already. */
#include "ompi/mca/common/sluice/common_sluice.h"

#include <pmix.h>
#include <sched.h>
#include <string.h>
#include <unistd.h>

#include "ompi/mca/common/sluice/cpus.h"
#include "opal/mca/hwloc/base/base.h"

#include "ompi/mca/common/sluice/nearest_cpus.h"

/* The caller frees the text. Null unless PMIx has it at hand. */
static char* ask_launcher(pmix_rank_t rank, const char* key) {
  pmix_proc_t process;
  if (!PMIx_Initialized() || PMIx_Init(&process, NULL, 0) != PMIX_SUCCESS) return NULL;
  process.rank = rank;
  const pmix_info_t only_local = {.key = PMIX_OPTIONAL, .value = {PMIX_BOOL, {.flag = true}}};
  pmix_value_t* value = NULL;
  char* text = NULL;
  if (PMIx_Get(&process, key, &only_local, 1, &value) == PMIX_SUCCESS) {
    if (value->type == PMIX_STRING && value->data.string) text = strdup(value->data.string);
    PMIX_VALUE_RELEASE(value);
  }
  PMIx_Finalize(NULL, 0);
  return text;
}

/* The list, such as "4-5", may follow a label such as "hwloc:". */
static bool add_binding(pmix_rank_t rank, hwloc_cpuset_t bound) {
  char* binding = ask_launcher(rank, PMIX_CPUSET);
  const char* label = binding ? strrchr(binding, ':') : NULL;
  hwloc_cpuset_t cpus = hwloc_bitmap_alloc();
  const bool known = binding && hwloc_bitmap_list_sscanf(cpus, label ? label + 1 : binding) == 0 &&
                     hwloc_bitmap_weight(cpus) > 0;
  hwloc_bitmap_or(bound, bound, cpus);
  hwloc_bitmap_free(cpus);
  free(binding);
  return known;
}

/* The CPUs of the host's ranks. None unless the launcher has bound them all. */
static hwloc_cpuset_t bound_cpus(void) {
  hwloc_cpuset_t bound = hwloc_bitmap_alloc();
  char* peers = ask_launcher(PMIX_RANK_WILDCARD, PMIX_LOCAL_PEERS);
  for (char* rest = peers; rest;) {
    if (add_binding((pmix_rank_t)strtoul(strsep(&rest, ","), NULL, 10), bound)) continue;
    hwloc_bitmap_zero(bound);
    break;
  }
  free(peers);
  return bound;
}

static void add_affinity(pid_t process, hwloc_cpuset_t cpus) {
  cpu_set_t mask[8];
  if (sched_getaffinity(process, sizeof mask, mask) != 0) return;
  for (unsigned cpu = 0; cpu < 8 * sizeof mask; cpu++) {
    if (CPU_ISSET_S(cpu, sizeof mask, mask)) hwloc_bitmap_set(cpus, cpu);
  }
}

/* The launcher's daemon, our parent, runs on all that the job was given, unless --cpu-set narrows
 * that for the ranks alone. */
static hwloc_cpuset_t job_cpus(void) {
  hwloc_cpuset_t cpus = hwloc_bitmap_alloc();
  add_affinity(0, cpus);
  if (!getenv("OMPI_MCA_hwloc_base_cpu_list") && !getenv("OMPI_MCA_hwloc_base_cpu_set")) {
    add_affinity(getppid(), cpus);
  }
  return cpus;
}

static uint32_t count_and_free(hwloc_bitmap_t cpus) {
  const int count = hwloc_bitmap_weight(cpus);
  hwloc_bitmap_free(cpus);
  return (uint32_t)count;
}

uint32_t sluice_count_job_cpus(void) {
  const uint32_t bound = count_and_free(bound_cpus());
  return bound > 0 ? bound : count_and_free(job_cpus());
}

static hwloc_topology_t shared_topology(void) {
  char* file = ask_launcher(PMIX_RANK_WILDCARD, PMIX_HWLOC_SHMEM_FILE);
  if (file && access(file, R_OK) == 0) opal_hwloc_base_get_topology();
  free(file);
  return opal_hwloc_topology;
}

size_t sluice_find_spare_cpus(uint32_t* cpus, size_t room) {
  hwloc_cpuset_t bound = bound_cpus();
  hwloc_cpuset_t spare = job_cpus();
  hwloc_cpuset_t own = hwloc_bitmap_alloc();
  add_affinity(0, own);
  if (hwloc_bitmap_iszero(bound)) hwloc_bitmap_zero(spare);
  hwloc_bitmap_andnot(spare, spare, bound);
  hwloc_bitmap_andnot(spare, spare, own);
  hwloc_topology_t topology = hwloc_bitmap_iszero(spare) ? NULL : shared_topology();
  if (topology) keep_nearest_cpus(topology, own, spare);
  size_t count = 0;
  for (int cpu = -1; count < room && (cpu = hwloc_bitmap_next(spare, cpu)) >= 0;) {
    cpus[count++] = (uint32_t)cpu;
  }
  hwloc_bitmap_free(own);
  hwloc_bitmap_free(spare);
  hwloc_bitmap_free(bound);
  return count;
}
