// The choice among spare CPUs, on a made-up machine.
#include <gtest/gtest.h>
#include <hwloc.h>

#include <memory>

#include "ompi/mca/common/sluice/nearest_cpus.h"

namespace {

auto cpus(const char* list) {
  std::unique_ptr<hwloc_bitmap_s, void (*)(hwloc_bitmap_t)> set(hwloc_bitmap_alloc(),
                                                                hwloc_bitmap_free);
  hwloc_bitmap_list_sscanf(set.get(), list);
  return set;
}

TEST(NearestCpus, ShareTheSmallestPartOfTheMachine) {
  hwloc_topology_t topology = nullptr;
  ASSERT_EQ(hwloc_topology_init(&topology), 0);
  ASSERT_EQ(hwloc_topology_set_synthetic(topology, "package:2 core:4 pu:2"), 0);
  ASSERT_EQ(hwloc_topology_load(topology), 0);
  const struct {
    const char *why, *own, *spare, *chosen;
  } cases[] = {
      {"a sibling", "2", "1,3-15", "3"},
      {"the package's spare cores", "0-1", "4-15", "4-7"},
      {"the other package", "0-1", "12-15", "12-15"},
      {"only what the job was given", "0-1", "10", "10"},
      {"a full host", "4-5", "", ""},
  };
  for (const auto& [why, own, spare, chosen] : cases) {
    const auto choice = cpus(spare);
    keep_nearest_cpus(topology, cpus(own).get(), choice.get());
    EXPECT_TRUE(hwloc_bitmap_isequal(choice.get(), cpus(chosen).get())) << why;
  }
  hwloc_topology_destroy(topology);
}

}  // namespace
