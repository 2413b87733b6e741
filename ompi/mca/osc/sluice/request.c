/* Requests of the request-based calls. */
#include "ompi/mca/osc/sluice/osc_sluice.h"

#include <stdatomic.h>
#include <stdlib.h>

#include "ompi/request/request.h"

/* The application and the engine each hold it, and may let go in either order. */
struct request {
  ompi_request_t super;
  struct sluice_waiter waiter;
  atomic_int holders;
};

static void let_go(struct request* request) {
  if (atomic_fetch_sub(&request->holders, 1) > 1) return;
  OMPI_REQUEST_FINI(&request->super);
  OBJ_DESTRUCT(&request->super);
  free(request);
}

static int free_request(ompi_request_t** handle) {
  let_go((struct request*)*handle);
  *handle = MPI_REQUEST_NULL;
  return MPI_SUCCESS;
}

static int refuse_cancel(ompi_request_t* request, int complete) {
  (void)request, (void)complete;
  return MPI_ERR_REQUEST;
}

static void complete(struct sluice_waiter* waiter, int error_code) {
  struct request* request = (struct request*)((char*)waiter - offsetof(struct request, waiter));
  request->super.req_status.MPI_ERROR = error_code;
  ompi_request_complete(&request->super, true);
  let_go(request);
}

int osc_sluice_await(ompi_win_t* win, int rank, void* pending, MPI_Request* handle) {
  struct request* request = malloc(sizeof *request);
  if (!request) return sluice_flush_local(window_of(win), rank);
  ompi_request_t* base = &request->super;
  OBJ_CONSTRUCT(base, ompi_request_t);
  OMPI_REQUEST_INIT(base, false);
  base->req_type = OMPI_REQUEST_WIN;
  base->req_state = OMPI_REQUEST_ACTIVE;
  base->req_status = ompi_request_empty.req_status;
  base->req_mpi_object.win = win;
  base->req_free = free_request;
  base->req_cancel = refuse_cancel;
  request->waiter.complete = complete;
  atomic_init(&request->holders, 2);
  *handle = base;
  const int error = sluice_notify(window_of(win), pending, &request->waiter);
  if (error != MPI_SUCCESS) complete(&request->waiter, error);
  return error;
}
