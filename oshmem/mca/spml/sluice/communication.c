/* Puts, gets and their order. A fence or quiet on one context covers them all. */
#include "oshmem/mca/spml/sluice/spml_sluice.h"

#include <limits.h>

static int put(shmem_ctx_t context, void* symmetric, size_t bytes, void* local, int pe) {
  sluice_shmem_put(symmetric, local, bytes, pe_in(context, pe), true);
  return OSHMEM_SUCCESS;
}

static int start_put(shmem_ctx_t context, void* symmetric, size_t bytes, void* local, int pe,
                     void** handle) {
  (void)handle;
  sluice_shmem_put(symmetric, local, bytes, pe_in(context, pe), false);
  return OSHMEM_SUCCESS;
}

static int get(shmem_ctx_t context, void* symmetric, size_t bytes, void* local, int pe) {
  sluice_shmem_get(symmetric, local, bytes, pe_in(context, pe), true);
  return OSHMEM_SUCCESS;
}

static int start_get(shmem_ctx_t context, void* symmetric, size_t bytes, void* local, int pe,
                     void** handle) {
  (void)handle;
  sluice_shmem_get(symmetric, local, bytes, pe_in(context, pe), false);
  return OSHMEM_SUCCESS;
}

static int fence(shmem_ctx_t context) {
  (void)context;
  sluice_shmem_fence();
  return OSHMEM_SUCCESS;
}

static int quiet(shmem_ctx_t context) {
  (void)context;
  sluice_shmem_quiet();
  return OSHMEM_SUCCESS;
}

/* Also serves the nonblocking call: the signal has to wait for an RDMA put in any case. */
SINCE_5(static int put_with_signal(shmem_ctx_t context, void* symmetric, size_t bytes, void* local,
                                   uint64_t* signal, uint64_t operand, int op, int pe) {
  if (op != SHMEM_SIGNAL_SET && op != SHMEM_SIGNAL_ADD) return OSHMEM_ERR_BAD_PARAM;
  put(context, symmetric, bytes, local, pe);
  sluice_shmem_fence();
  sluice_shmem_atomics.update(signal, operand, sizeof *signal, pe_in(context, pe),
                              op == SHMEM_SIGNAL_ADD ? SLUICE_ADD : SLUICE_SET);
  return OSHMEM_SUCCESS;
})

/* shmemx_alltoall_global_nb: each PE's counter tells it how many blocks have come. */
static int start_all_to_all(void* symmetric, const void* local, size_t bytes, long* counter) {
  const int own = oshmem_my_proc_id();
  const int pes = oshmem_num_procs();
  for (int step = 0; step < pes; step++) {
    const int pe = (own + step) % pes;
    sluice_shmem_put((char*)symmetric + own * bytes, (const char*)local + pe * bytes, bytes, pe,
                     false);
  }
  sluice_shmem_fence();
  for (int step = 0; step < pes; step++) {
    sluice_shmem_atomics.update(counter, 1, sizeof *counter, (own + step) % pes, SLUICE_ADD);
  }
  return OSHMEM_SUCCESS;
}

/* Messages, for some of scoll/basic's algorithms. Tag 0 belongs to Open MPI's exchange of keys. */
enum { MESSAGE_TAG = 1 };

static int send_message(void* buffer, size_t bytes, int pe, mca_spml_base_put_mode_t mode) {
  (void)mode;
  if (bytes > INT_MAX) return OSHMEM_ERR_BAD_PARAM;
  sluice_shmem_quiet(); /* its barrier counts on a message not to overtake a put */
  return PMPI_Send(buffer, (int)bytes, MPI_BYTE, pe, MESSAGE_TAG, oshmem_comm_world);
}

static int receive_message(void* buffer, size_t bytes, int pe) {
  if (bytes > INT_MAX) return OSHMEM_ERR_BAD_PARAM;
  return PMPI_Recv(buffer, (int)bytes, MPI_BYTE, pe == SHMEM_ANY_SOURCE ? MPI_ANY_SOURCE : pe,
                   MESSAGE_TAG, oshmem_comm_world, MPI_STATUS_IGNORE);
}

void spml_sluice_offer_communication(mca_spml_base_module_t* module) {
  module->spml_put = put;
  module->spml_put_nb = start_put;
  module->spml_get = get;
  module->spml_get_nb = start_get;
  module->spml_fence = fence;
  module->spml_quiet = quiet;
  module->spml_wait_nb = mca_spml_base_wait_nb;
  module->spml_put_all_nb = start_all_to_all;
  module->spml_send = send_message;
  module->spml_recv = receive_message;
  SINCE_5(module->spml_put_signal = module->spml_put_signal_nb = put_with_signal;)
}
