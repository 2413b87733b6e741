#include "ompi/mpi/runtime.h"

#include <algorithm>
#include <atomic>
#include <cstdlib>
#include <mutex>
#include <random>
#include <utility>
#include "ompi/mpi/progress.h"
#include "ompi/mpi/requests.h"
#include "ompi/mpi/window.h"
#include "opal/base/causes.h"

namespace sluice::mpi {
namespace {

std::mutex engine_mutex;
bool started = false;
// Open MPI's own flag. MPI_T_init_thread overwrites the level that MPI_Query_thread gives there.
const bool* open_mpi_has_threads = nullptr;
std::atomic<bool> crowded{false};
// Never destroyed, like all of Sluice's state: exit handlers may call MPI.
std::vector<uint32_t>& spare_cpus = *new std::vector<uint32_t>;

void abort_job() {
  if (world_exists()) PMPI_Abort(MPI_COMM_WORLD, MPI_ERR_OTHER);
  std::_Exit(EXIT_FAILURE);
}

size_t find_spare_cpus(uint32_t* cpus, size_t room) {
  const size_t count = std::min(room, spare_cpus.size());
  std::copy_n(spare_cpus.begin(), count, cpus);
  return count;
}

}  // namespace

bool world_exists() {
  int initialized = 0;
  int finalized = 0;
  PMPI_Initialized(&initialized);
  PMPI_Finalized(&finalized);
  return initialized && !finalized;
}

int rank_in_job(MPI_Comm comm) {
  int rank = 0;
  PMPI_Comm_rank(world_exists() ? MPI_COMM_WORLD : comm, &rank);
  return rank;
}

bool component_has_engine() {
  const std::lock_guard guard(engine_mutex);
  return !started && sluice_running();
}

bool has_threads() {
  if (open_mpi_has_threads) return *open_mpi_has_threads;
  int level = MPI_THREAD_MULTIPLE;  // a session's level cannot be told from its communicator
  if (preload.count_sessions(0) == 0) PMPI_Query_thread(&level);
  return level == MPI_THREAD_MULTIPLE;
}

int poll_engine() { return sluice_poll(open_mpi_has_threads && *open_mpi_has_threads); }

void start_engine(MPI_Comm comm, const Host& host) {
  const std::lock_guard guard(engine_mutex);
  if (started) return;
  // Open MPI 4 sets its flag above MPI_THREAD_SINGLE. It has no session that could bring threads.
  const bool stays_serial = preload.world_is_serial() && !find_in_mpi("PMPI_Session_init");
  if (!stays_serial) open_mpi_has_threads = find_in_mpi<const bool*>("opal_uses_threads");
  int ranks = 1;
  PMPI_Comm_size(world_exists() ? MPI_COMM_WORLD : comm, &ranks);
  crowded = host.ranks > host.cpus;
  spare_cpus = host.spare_cpus;
#define SLUICE_ERROR_CODE(enumerator, code) code,
  static constexpr int kErrorCodes[] = {SLUICE_CAUSES(SLUICE_ERROR_CODE)};
#undef SLUICE_ERROR_CODE
  // MPI gives a job no number, and ranks of two jobs may share a window.
  const uint64_t unique = std::random_device{}();
  const sluice_runtime runtime{.name = unique << 32 | static_cast<uint32_t>(rank_in_job(comm)),
                               .job_ranks = static_cast<uint32_t>(ranks),
                               .host_ranks = host.ranks,
                               .host_cpus = host.cpus,
                               .threads = has_threads(),
                               .never_polls = !mpi_has_progress_hook(),
                               .values = nullptr,
                               .error_codes = kErrorCodes,
                               .poll = poll_mpi,
                               .complete = complete_request,
                               .abort_job = abort_job,
                               .find_spare_cpus = find_spare_cpus};
  if (!sluice_start(&runtime)) abort_job();
  started = true;
}

void stop_engine() {
  const std::lock_guard guard(engine_mutex);
  if (std::exchange(started, false)) sluice_stop();
}

bool host_is_crowded() { return crowded.load(std::memory_order_relaxed); }

}  // namespace sluice::mpi
