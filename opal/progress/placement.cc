#include "opal/progress/placement.h"

#include <sched.h>

#include <array>
#include <cstring>

#include "opal/base/failure.h"

namespace sluice {
namespace {

// Room for every value of osc_sluice_progress_thread_cpu.
using Mask = std::array<cpu_set_t, 65536 / CPU_SETSIZE>;

std::string list_of(const Mask& mask) {
  const auto has = [&](size_t cpu) { return CPU_ISSET_S(cpu, sizeof mask, mask.data()); };
  std::string list;
  for (size_t cpu = 0; cpu < 8 * sizeof mask; ++cpu) {
    if (!has(cpu)) continue;
    list += text(list.empty() ? "" : ",", cpu);
    if (!has(cpu + 1)) continue;
    while (has(cpu + 1)) ++cpu;
    list += text('-', cpu);
  }
  return list;
}

}  // namespace

std::string place_assist_thread(pthread_t thread, std::span<const uint32_t> cpus) {
  Mask mask{};
  for (const uint32_t cpu : cpus) CPU_SET_S(cpu, sizeof mask, mask.data());
  if (cpus.empty()) {
    pthread_getaffinity_np(thread, sizeof mask, mask.data());
  } else if (const int error = pthread_setaffinity_np(thread, sizeof mask, mask.data())) {
    fail(Cause::kSystem, "the assist thread cannot run on CPU ", list_of(mask),
         " (osc_sluice_progress_thread_cpu): ", std::strerror(error));
  }
  return list_of(mask);
}

}  // namespace sluice
