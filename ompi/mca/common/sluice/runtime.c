/* Starts and stops the engine, and gives it Open MPI's progress loop and collectives. */
#include "ompi/mca/common/sluice/common_sluice.h"

#include <pthread.h>

#include "ompi/communicator/communicator.h"
#include "ompi/mca/common/sluice/cpus.h"
#include "ompi/mca/common/sluice/deaths.h"
#include "opal/base/causes.h"
#include "opal/runtime/opal_progress.h"

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static int holders;
static bool in_progress_loop;
static bool started_with_threads;

static void poll_runtime(void) { opal_progress(); }

static void complete_waiter(void* request, int error_code) {
  struct sluice_waiter* waiter = request;
  waiter->complete(waiter, error_code);
}

static void abort_job(void) { ompi_mpi_abort(MPI_COMM_WORLD, MPI_ERR_OTHER); }

static int poll_engine(void) {
  sluice_ask_about_deaths();
  return sluice_poll(any_session_has_threads());
}

static void join_progress(void) {
  if (!in_progress_loop) opal_progress_register(poll_engine);
  in_progress_loop = true;
}

/* Joining the progress loop is safe only while one thread runs. */
void sluice_common_expect_threads(void) {
  started_with_threads = true;
  join_progress();
}

static bool has_threads(void) {
  return started_with_threads || ompi_mpi_thread_multiple || any_session_has_threads();
}

static bool start_engine(void) {
#define ERROR_CODE(enumerator, code) code,
  static const int error_codes[] = {SLUICE_CAUSES(ERROR_CODE)};
#undef ERROR_CODE
  const struct sluice_runtime runtime = {
      .name = sluice_common_name(opal_proc_local_get()->proc_name),
      .job_ranks = ranks_in_job(),
      .host_ranks = (uint32_t)opal_process_info.num_local_peers + 1,
      .host_cpus = sluice_count_job_cpus(),
      .threads = has_threads(),
      .values = sluice_common_values(),
      .error_codes = error_codes,
      .poll = poll_runtime,
      .complete = complete_waiter,
      .abort_job = abort_job,
      .find_spare_cpus = sluice_find_spare_cpus,
  };
  if (!sluice_start(&runtime)) return false;
  join_progress();
  sluice_listen_for_deaths();
  return true;
}

bool sluice_common_acquire(bool* held) {
  pthread_mutex_lock(&mutex);
  if (!*held && (holders > 0 || start_engine())) {
    *held = true;
    holders++;
  }
  const bool running = *held;
  pthread_mutex_unlock(&mutex);
  return running;
}

void sluice_common_release(bool* held) {
  pthread_mutex_lock(&mutex);
  if (*held) holders--;
  *held = false;
  if (holders == 0) {
    if (in_progress_loop) opal_progress_unregister(poll_engine);
    in_progress_loop = false;
    sluice_stop_listening_for_deaths();
    sluice_stop();
  }
  pthread_mutex_unlock(&mutex);
}

static bool allreduce_or(void* comm, void* bytes, size_t count) {
  return PMPI_Allreduce(MPI_IN_PLACE, bytes, (int)count, MPI_BYTE, MPI_BOR, comm) == MPI_SUCCESS;
}

static bool is_on_host(const ompi_proc_t* process) {
  return OPAL_PROC_ON_LOCAL_NODE(process->super.proc_flags);
}

/* The lowest rank that the launcher placed on this rank's host. Host names prove nothing:
 * containers may share one, or have several on a host. Open MPI knows all of its job's processes on
 * the host, although a group may hold only their names. */
static int first_on_host(ompi_group_t* group, int own) {
  size_t known = 0;
  size_t local = 0;
  uint64_t lowest = UINT64_MAX;
  ompi_proc_t** processes = ompi_proc_get_allocated(&known);
  for (size_t i = 0; processes && i < known; i++) {
    if (!is_on_host(processes[i])) continue;
    const uint64_t name = sluice_common_name(processes[i]->super.proc_name);
    if (name < lowest) lowest = name;
    processes[local++] = processes[i];
  }
  int first = 0;
  for (; first < own; first++) {
    const ompi_proc_t* member = ompi_group_peer_lookup_existing(group, first);
    const uint64_t name = sluice_common_name(ompi_group_get_proc_name(group, first));
    for (size_t i = 0; !member && name >= lowest && i < local; i++) {
      if (sluice_common_name(processes[i]->super.proc_name) == name) member = processes[i];
    }
    if (member && is_on_host(member)) break;
  }
  free(processes);
  return first;
}

struct sluice_group sluice_common_group(MPI_Comm comm) {
  int rank = 0;
  int size = 0;
  PMPI_Comm_rank(comm, &rank);
  PMPI_Comm_size(comm, &size);
  return (struct sluice_group){.rank = (uint32_t)rank,
                               .size = (uint32_t)size,
                               .host = (uint32_t)first_on_host(comm->c_local_group, rank),
                               .threads = has_threads(),
                               .context = comm,
                               .allreduce_or = allreduce_or};
}
