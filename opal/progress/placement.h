// Which CPUs the assist thread runs on.
#pragma once

#include <hwloc.h>

#include <cstdint>
#include <memory>
#include <string>

namespace sluice {

struct CpuSet : std::unique_ptr<hwloc_bitmap_s, decltype(&hwloc_bitmap_free)> {
  CpuSet() : unique_ptr(hwloc_bitmap_alloc(), hwloc_bitmap_free) {}
};

// The CPUs nearest to `own` that are `allowed` and not `taken` by a rank; else `own`.
CpuSet choose_cpus(hwloc_topology_t topology, const CpuSet& own, const CpuSet& allowed,
                   const CpuSet& taken);

// Moves the thread to `cpu`, or if that is negative to the choice above. Returns the list of its
// CPUs. Fails if it cannot go there.
std::string place_assist_thread(pthread_t thread, int64_t cpu);

}  // namespace sluice
