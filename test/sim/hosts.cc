// Measures a rank's memory and endpoints under all-to-all random traffic, and checks that they grow
// with the hosts and not with the ranks. Arguments: HOSTSxRANKS, with so many ranks on each host.
#include <cinttypes>
#include <fstream>

#include "test/sim/cells.h"
#include "test/sim/heap.h"

namespace {

using namespace sim;
using sluice::Counter;

constexpr int64_t kKi = 1024;
constexpr int kAddsForEachHost = 32;

// Each is the most of any rank.
struct Figures {
  int64_t making = 0;  // the heap's peak until the window is made
  int64_t made = 0;
  int64_t used = 0;  // after the traffic
  int64_t buffers = 0;
  int64_t endpoints = 0;
  int64_t tables = 0;  // that a host shares
};

// The bytes of all mappings of segments in this process.
int64_t mapped_segments() {
  const Billing billing(kNobody);
  std::ifstream maps("/proc/self/maps");
  int64_t bytes = 0;
  for (std::string line; std::getline(maps, line);) {
    if (line.find("memfd:sluice-window") == std::string::npos) continue;
    bytes +=
        std::stoll(line.substr(line.find('-') + 1), nullptr, 16) - std::stoll(line, nullptr, 16);
  }
  return bytes;
}

// The ranks' parts differ in size, so that their sizes need a table too.
void survey(Thread& thread, sluice::Flavor flavor, int hosts, std::vector<int64_t>& added,
            Figures& figures) {
  const auto keep_most = [](int64_t& most, auto value) { most = std::max<int64_t>(most, value); };
  const HeapUse& heap = heap_use[thread.member.number];
  const int ranks = static_cast<int>(thread.size());
  Cells cells(thread, flavor, 1 + thread.rank() % 3);
  keep_most(figures.making, heap.peak);
  keep_most(figures.made, heap.now);
  if (thread.rank() == 0 && flavor == sluice::Flavor::kCreate)
    figures.tables = mapped_segments() / ranks;
  thread.barrier();
  Cells::View window = cells.used_by(thread);
  const auto scatter = [&] {
    for (int i = 0; i < kAddsForEachHost * hosts / 2; ++i) {
      const int target = thread.random().below(ranks);
      window.add(target, 0, kOne);
      ++added[target];
    }
  };
  window.lock_all();
  scatter();
  window.unlock_all();
  window.fence();
  scatter();
  window.fence();
  window.close();
  require(cells.own[0] == added[thread.rank()], "an accumulate was lost");
  keep_most(figures.used, heap.now);
  keep_most(figures.buffers, thread.member.count(Counter::kPeakBufferBytes));
  keep_most(figures.endpoints, thread.member.count(Counter::kEndpoints));
}

Figures measure(int hosts, int per_host, sluice::Flavor flavor) {
  Conditions conditions = plain_conditions(hosts * per_host);
  for (int rank = 0; rank < conditions.ranks(); ++rank)
    conditions.processes[rank].host = rank / per_host;
  heap_use.assign(conditions.ranks(), {});
  std::vector<int64_t> added(conditions.ranks());
  Figures figures;
  Job(std::move(conditions)).run(1, [&](Thread& thread) {
    survey(thread, flavor, hosts, added, figures);
  });
  return figures;
}

// No bound has a term in hosts times ranks, beyond the one step of a gather.
void require_bounds(const Figures& figures, int hosts, int per_host, bool forwards) {
  constexpr int kTreeNeighbours = sluice::rma::LockTree::kChildren + 1;
  const int64_t made = 24 * kKi + 64 * hosts + (forwards ? 128 : 256) * per_host;
  require(figures.made <= made, "a window costs a rank ", figures.made, " bytes");
  require(figures.making <= made + sluice::Settings().gather_bytes + 128 * hosts,
          "making it takes ", figures.making, " bytes");
  require(figures.used <= made + 16 * kKi + 3 * kKi * hosts + (forwards ? 3 * kKi * per_host : 0),
          "after traffic a rank holds ", figures.used, " bytes");
  require(figures.endpoints >= hosts - 1 && figures.endpoints <= hosts - 1 + kTreeNeighbours,
          "a rank has ", figures.endpoints, " endpoints to other hosts");
}

double in_kib(int64_t bytes) { return static_cast<double>(bytes) / kKi; }

}  // namespace

int main(int argc, char** argv) {  // NOLINT(bugprone-exception-escape): an exception is a failure
  run_title = "hosts";
  require(argc > 1, "usage: hosts HOSTSxRANKS...");
  std::puts(
      "| Hosts | Ranks a host | Window | Making it, KiB | Made, KiB | After traffic, KiB | "
      "Buffers, KiB | Endpoints | A host's tables, KiB |\n"
      "|--:|--:|---|--:|--:|--:|--:|--:|--:|");
  for (const std::string shape : std::span(argv + 1, argc - 1)) {
    run_title = "hosts " + shape;
    const int hosts = std::atoi(shape.c_str());
    const int per_host = std::atoi(shape.c_str() + shape.find('x') + 1);
    require(hosts > 1 && per_host > 1, "that is not several hosts of several ranks");
    int64_t tables = 0;
    for (const bool created : {true, false}) {
      const Figures figures =
          measure(hosts, per_host, created ? sluice::Flavor::kCreate : sluice::Flavor::kAllocate);
      if (created) tables = figures.tables;
      std::printf("| %d | %d | %s | %.0f | %.0f | %.0f | %.0f | %" PRId64 " | %.0f |\n", hosts,
                  per_host, created ? "Created" : "Allocated", in_kib(figures.making),
                  in_kib(figures.made), in_kib(figures.used), in_kib(figures.buffers),
                  figures.endpoints, in_kib(tables));
      std::fflush(stdout);
      require_bounds(figures, hosts, per_host, created);
    }
  }
  return 0;
}
