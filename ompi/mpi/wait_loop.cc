#include "ompi/mpi/wait_loop.h"

#include "ompi/mpi/imports.h"
#include "ompi/mpi/window.h"

namespace sluice::mpi {
namespace {

void (*poll_in_loop)();
unsigned (*progress_ucx)(void* worker);

unsigned poll_and_progress_ucx(void* worker) {
  poll_in_loop();
  return progress_ucx(worker);
}

}  // namespace

void poll_in_wait_loop(void (*poll)()) {
  poll_in_loop = poll;
  progress_ucx = find_in_mpi<decltype(progress_ucx)>("ucp_worker_progress");
  if (!progress_ucx) return;
  sluice_redirect_import(find_in_mpi("PMPI_Comm_rank"), "ucp_worker_progress",
                         reinterpret_cast<void*>(poll_and_progress_ucx));
}

}  // namespace sluice::mpi
