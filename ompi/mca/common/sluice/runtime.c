/* Starts and stops the engine, and lends it Open MPI's progress loop and collectives. */
#include "ompi/mca/common/sluice/common_sluice.h"

#include <pthread.h>
#include <string.h>

#include "ompi/mca/common/sluice/deaths.h"
#include "opal/base/causes.h"
#include "opal/runtime/opal_progress.h"

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static int holders;
static bool in_progress_loop;

bool sluice_common_fits_runtime(void) {
  char running[MPI_MAX_LIBRARY_VERSION_STRING] = "";
  char built[32];
  int length = 0;
  PMPI_Get_library_version(running, &length);
  snprintf(built, sizeof built, "Open MPI v%d.%d.", OMPI_MAJOR_VERSION, OMPI_MINOR_VERSION);
  if (strncmp(running, built, strlen(built)) == 0) return true;
  fprintf(stderr,
          "sluice: this build is for Open MPI %d.%d, and declines to run in %.*s. Build Sluice "
          "again against that installation.\n",
          OMPI_MAJOR_VERSION, OMPI_MINOR_VERSION, (int)strcspn(running, ","), running);
  return false;
}

static void poll_runtime(void) { opal_progress(); }

static void complete_waiter(void* request, int error_code) {
  struct sluice_waiter* waiter = request;
  waiter->complete(waiter, error_code);
}

static void abort_job(void) { ompi_mpi_abort(MPI_COMM_WORLD, MPI_ERR_OTHER); }

static int poll_engine(void) {
  sluice_ask_about_deaths();
  return sluice_poll();
}

void sluice_common_join_progress(void) {
  if (!in_progress_loop) opal_progress_register(poll_engine);
  in_progress_loop = true;
}

static bool start_engine(void) {
#define ERROR_CODE(enumerator, code) code,
  static const int error_codes[] = {SLUICE_CAUSES(ERROR_CODE)};
#undef ERROR_CODE
  const struct sluice_runtime runtime = {
      .name = sluice_common_name(opal_proc_local_get()->proc_name),
      .job_ranks = ranks_in_job(),
      .node_ranks = (uint32_t)opal_process_info.num_local_peers + 1,
      .threads = ompi_mpi_thread_multiple,
      .values = sluice_common_values(),
      .error_codes = error_codes,
      .poll = poll_runtime,
      .complete = complete_waiter,
      .abort_job = abort_job,
  };
  if (!sluice_start(&runtime)) return false;
  sluice_common_join_progress();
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

static bool allgather(void* comm, const void* own, void* all, size_t bytes_each) {
  const int count = (int)bytes_each;
  return PMPI_Allgather(own, count, MPI_BYTE, all, count, MPI_BYTE, comm) == MPI_SUCCESS;
}

struct sluice_group sluice_common_group(MPI_Comm comm) {
  int rank = 0;
  int size = 0;
  PMPI_Comm_rank(comm, &rank);
  PMPI_Comm_size(comm, &size);
  return (struct sluice_group){(uint32_t)rank, (uint32_t)size, comm, allgather};
}
