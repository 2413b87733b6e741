#include "opal/progress/placement.h"

#include <pmix.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstdlib>
#include <cstring>
#include <optional>

#include "opal/base/failure.h"

namespace sluice {
namespace {

std::optional<std::string> pmix_text(pmix_proc_t process, pmix_rank_t rank, const char* key) {
  process.rank = rank;
  pmix_info_t only_local{};
  const bool yes = true;
  PMIx_Info_load(&only_local, PMIX_OPTIONAL, &yes, PMIX_BOOL);
  pmix_value_t* value = nullptr;
  if (PMIx_Get(&process, key, &only_local, 1, &value) != PMIX_SUCCESS) return {};
  std::optional<std::string> found;
  if (value->type == PMIX_STRING && value->data.string) found = value->data.string;
  PMIx_Value_destruct(value);
  std::free(value);
  return found;
}

// A locality such as "SK0:CR2:HT4-5" ends with logical numbers of hardware threads.
bool add_locality(hwloc_topology_t topology, const std::string& locality, const CpuSet& taken) {
  const size_t label = locality.find("HT");
  if (label == std::string::npos) return false;
  const std::string list = locality.substr(label + 2, locality.find(':', label) - label - 2);
  const CpuSet logical;
  if (hwloc_bitmap_list_sscanf(logical.get(), list.c_str()) != 0) return false;
  for (hwloc_obj_t unit = nullptr;
       (unit = hwloc_get_next_obj_by_type(topology, HWLOC_OBJ_PU, unit)) != nullptr;) {
    if (hwloc_bitmap_isset(logical.get(), unit->logical_index)) {
      hwloc_bitmap_or(taken.get(), taken.get(), unit->cpuset);
    }
  }
  return true;
}

// Everything, unless PMIx knows the binding of each of the node's ranks.
CpuSet cpus_of_ranks(hwloc_topology_t topology) {
  CpuSet taken;
  pmix_proc_t self{};
  bool known = PMIx_Initialized() && PMIx_Init(&self, nullptr, 0) == PMIX_SUCCESS;
  if (known) {
    const auto peers = pmix_text(self, PMIX_RANK_WILDCARD, PMIX_LOCAL_PEERS);
    known = peers.has_value();
    std::istringstream list(peers.value_or(""));
    for (std::string peer; known && std::getline(list, peer, ',');) {
      const auto locality = pmix_text(self, std::stoul(peer), PMIX_LOCALITY_STRING);
      known = locality && add_locality(topology, *locality, taken);
    }
    PMIx_Finalize(nullptr, 0);
  }
  if (!known) hwloc_bitmap_fill(taken.get());
  return taken;
}

// The launcher's daemon, our parent, runs on all that the job was given, unless --cpu-set narrows
// that for the ranks alone.
CpuSet cpus_of_job(hwloc_topology_t topology) {
  CpuSet allowed;
  for (const char* narrowed : {"OMPI_MCA_hwloc_base_cpu_list", "OMPI_MCA_hwloc_base_cpu_set"}) {
    if (std::getenv(narrowed)) return allowed;
  }
  hwloc_get_proc_cpubind(topology, getppid(), allowed.get(), HWLOC_CPUBIND_THREAD);
  hwloc_bitmap_and(allowed.get(), allowed.get(), hwloc_topology_get_allowed_cpuset(topology));
  return allowed;
}

}  // namespace

CpuSet choose_cpus(hwloc_topology_t topology, const CpuSet& own, const CpuSet& allowed,
                   const CpuSet& taken) {
  const CpuSet spare;
  hwloc_bitmap_andnot(spare.get(), allowed.get(), taken.get());
  hwloc_bitmap_andnot(spare.get(), spare.get(), own.get());
  hwloc_obj_t around = hwloc_get_obj_covering_cpuset(topology, own.get());
  while (around && !hwloc_bitmap_intersects(around->cpuset, spare.get())) around = around->parent;
  CpuSet chosen;
  hwloc_bitmap_copy(chosen.get(), own.get());
  if (around) hwloc_bitmap_and(chosen.get(), around->cpuset, spare.get());
  return chosen;
}

std::string place_assist_thread(pthread_t thread, int64_t cpu) {
  hwloc_topology_t topology = nullptr;
  if (hwloc_topology_init(&topology) != 0) throw std::bad_alloc();
  const std::unique_ptr<hwloc_topology, decltype(&hwloc_topology_destroy)> owner(
      topology, hwloc_topology_destroy);
  // Discovery must not visit other ranks' CPUs.
  hwloc_topology_set_flags(topology, HWLOC_TOPOLOGY_FLAG_DONT_CHANGE_BINDING);
  if (hwloc_topology_load(topology) != 0) fail(Cause::kSystem, "hwloc cannot read the topology");

  CpuSet chosen;
  if (cpu >= 0) {
    hwloc_bitmap_only(chosen.get(), cpu);
  } else {
    hwloc_get_thread_cpubind(topology, thread, chosen.get(), 0);
    chosen = choose_cpus(topology, chosen, cpus_of_job(topology), cpus_of_ranks(topology));
  }
  std::array<char, 256> list{};
  hwloc_bitmap_list_snprintf(list.data(), list.size(), chosen.get());
  if (hwloc_set_thread_cpubind(topology, thread, chosen.get(), 0) != 0) {
    const int error = errno;
    fail(Cause::kSystem, "the assist thread cannot run on CPU ", std::string(list.data()),
         " (osc_sluice_progress_thread_cpu): ", std::strerror(error));
  }
  return list.data();
}

}  // namespace sluice
