#include "ompi/mpi/host.h"

#include <sched.h>
#include <unistd.h>
#include <algorithm>
#include <array>
#include <cstdlib>
#include <memory>

#include "ompi/mpi/handle_table.h"

namespace sluice::mpi {
namespace {

constinit HandleTable<MPI_Comm, Host> hosts;

using CpuMask = std::array<cpu_set_t, 8>;

CpuMask affinity_of(pid_t process) {
  CpuMask mask{};
  sched_getaffinity(process, sizeof mask, mask.data());
  return mask;
}

// The communicator may hold only some of the host's ranks, but launchers tell how many there are.
uint32_t launched_on_host() {
  for (const char* name : {"MPI_LOCALNRANKS", "OMPI_COMM_WORLD_LOCAL_SIZE"}) {
    if (const char* count = std::getenv(name)) return std::strtoul(count, nullptr, 10);
  }
  return 0;
}

Host survey_host(MPI_Comm comm) {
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

  Host host{static_cast<uint32_t>(first), std::max<uint32_t>(present, launched_on_host()), 0, {}};
  const bool all_present = host.ranks == static_cast<uint32_t>(present);
  const CpuMask job = affinity_of(getppid());  // the launcher's daemon runs on all that the job has
  for (uint32_t cpu = 0; cpu < 8 * sizeof job; ++cpu) {
    const bool taken = CPU_ISSET_S(cpu, sizeof bound, bound.data());
    const bool given = CPU_ISSET_S(cpu, sizeof job, job.data());
    host.cpus += taken || (given && !all_present);
    if (all_present && given && !taken) host.spare_cpus.push_back(cpu);
  }
  return host;
}

}  // namespace

const Host* known_host_in(MPI_Comm comm) { return hosts.find(comm); }

void forget_hosts() { hosts.clear(std::default_delete<Host>()); }

// No key is kept, as it would not outlast the last session.
const Host& host_in(MPI_Comm comm) {
  if (const Host* known = hosts.find(comm)) return *known;
  const auto forget = [](MPI_Comm freed, int, void* host, void*) -> int {
    hosts.remove(freed, static_cast<Host*>(host));
    delete static_cast<Host*>(host);
    return MPI_SUCCESS;
  };
  auto* host = new Host(survey_host(comm));
  hosts.set(comm, host);
  int key = MPI_KEYVAL_INVALID;
  PMPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, forget, &key, nullptr);
  PMPI_Comm_set_attr(comm, key, host);
  PMPI_Comm_free_keyval(&key);
  return *host;
}

}  // namespace sluice::mpi
