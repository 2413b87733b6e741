#include "ompi/mpi/node.h"

#include <sched.h>
#include <unistd.h>
#include <algorithm>
#include <array>
#include <cstdlib>

#include "ompi/mpi/handle_table.h"

namespace sluice::mpi {
namespace {

using CpuMask = std::array<cpu_set_t, 8>;

CpuMask affinity_of(pid_t process) {
  CpuMask mask{};
  sched_getaffinity(process, sizeof mask, mask.data());
  return mask;
}

// The communicator may hold only some of the node's ranks, but launchers tell how many there are.
uint32_t launched_on_node() {
  for (const char* name : {"MPI_LOCALNRANKS", "OMPI_COMM_WORLD_LOCAL_SIZE"}) {
    if (const char* count = std::getenv(name)) return std::strtoul(count, nullptr, 10);
  }
  return 0;
}

Node survey_node(MPI_Comm comm) {
  int first = 0;
  int present = 0;
  MPI_Comm local = MPI_COMM_NULL;
  CpuMask bound = affinity_of(0);
  PMPI_Comm_rank(comm, &first);
  PMPI_Comm_split_type(comm, MPI_COMM_TYPE_SHARED, first, MPI_INFO_NULL, &local);
  PMPI_Comm_size(local, &present);
  PMPI_Bcast(&first, 1, MPI_INT, 0, local);
  PMPI_Allreduce(MPI_IN_PLACE, bound.data(), sizeof bound, MPI_BYTE, MPI_BOR, local);
  PMPI_Comm_free(&local);

  Node node{static_cast<uint32_t>(first), std::max<uint32_t>(present, launched_on_node()), 0, {}};
  const bool all_present = node.ranks == static_cast<uint32_t>(present);
  const CpuMask job = affinity_of(getppid());  // the launcher's daemon runs on all that the job has
  for (uint32_t cpu = 0; cpu < 8 * sizeof job; ++cpu) {
    const bool taken = CPU_ISSET_S(cpu, sizeof bound, bound.data());
    const bool given = CPU_ISSET_S(cpu, sizeof job, job.data());
    node.cpus += taken || (given && !all_present);
    if (all_present && given && !taken) node.spare_cpus.push_back(cpu);
  }
  return node;
}

}  // namespace

// No key is kept, as it would not outlast the last session.
const Node& node_in(MPI_Comm comm) {
  static constinit HandleTable<MPI_Comm, Node> nodes;
  if (const Node* known = nodes.find(comm)) return *known;
  const auto forget = [](MPI_Comm freed, int, void* node, void*) -> int {
    nodes.remove(freed, static_cast<Node*>(node));
    delete static_cast<Node*>(node);
    return MPI_SUCCESS;
  };
  auto* node = new Node(survey_node(comm));
  nodes.set(comm, node);
  int key = MPI_KEYVAL_INVALID;
  PMPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, forget, &key, nullptr);
  PMPI_Comm_set_attr(comm, key, node);
  PMPI_Comm_free_keyval(&key);
  return *node;
}

}  // namespace sluice::mpi
