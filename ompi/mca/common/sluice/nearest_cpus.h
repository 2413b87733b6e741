/* Which spare CPUs are nearest to a rank. The includer brings hwloc.h, as Open MPI may rename it.
 */
#pragma once

/* Narrows `spare` to those that share the smallest part of the machine with `own`. */
static inline void keep_nearest_cpus(hwloc_topology_t topology, hwloc_const_cpuset_t own,
                                     hwloc_cpuset_t spare) {
  hwloc_obj_t around = hwloc_get_obj_covering_cpuset(topology, own);
  while (around && !hwloc_bitmap_intersects(around->cpuset, spare)) around = around->parent;
  if (around) hwloc_bitmap_and(spare, spare, around->cpuset);
}
