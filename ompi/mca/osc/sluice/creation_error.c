/* Open MPI reports most failed window creations as MPI_ERR_WIN, whatever the component returned.
 * It does return what the communicator's handler leaves in its argument. So a handler of ours
 * stands in for that one call, puts back the real one and the real class, and calls on. Another
 * thread's error on the communicator can reach the stand-in too, and is passed on as it is. */
#include "ompi/mca/osc/sluice/osc_sluice.h"

#include <pthread.h>
#include <stdarg.h>

#include "ompi/errhandler/errhandler.h"

struct failure {
  MPI_Comm comm;
  MPI_Errhandler displaced;
  int error_class;
  pthread_t thread;
  struct failure* next;
};

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static struct failure* failures; /* one for each communicator that has the stand-in */
static MPI_Errhandler stand_in;  /* never freed: Open MPI still reads it after it has run */

static struct failure** failure_on(MPI_Comm comm) {
  struct failure** link = &failures;
  while (*link && (*link)->comm != comm) link = &(*link)->next;
  return link;
}

static void put_back(struct failure** link) {
  struct failure* failure = *link;
  *link = failure->next;
  MPI_Errhandler current;
  PMPI_Comm_get_errhandler(failure->comm, &current);
  if (current == stand_in) PMPI_Comm_set_errhandler(failure->comm, failure->displaced);
  PMPI_Errhandler_free(&current);
  PMPI_Errhandler_free(&failure->displaced);
  free(failure);
}

static void pass_on(MPI_Comm* comm, int* code, ...) {
  va_list rest;
  va_start(rest, code);
  const char* call = va_arg(rest, const char*);
  va_end(rest);

  pthread_mutex_lock(&mutex);
  struct failure** link = failure_on(*comm);
  if (*link && pthread_equal((*link)->thread, pthread_self())) {
    if (*code == MPI_ERR_WIN) *code = (*link)->error_class;
    put_back(link);
    link = failure_on(*comm);
  }
  MPI_Errhandler real = *link ? (*link)->displaced : NULL;
  if (real) {
    OBJ_RETAIN(real);
  } else {
    PMPI_Comm_get_errhandler(*comm, &real);
  }
  pthread_mutex_unlock(&mutex);
  /* A program that read the handler in that instant may have set the stand-in for good. */
  if (real != stand_in) ompi_errhandler_invoke(real, *comm, OMPI_ERRHANDLER_TYPE_COMM, *code, call);
  PMPI_Errhandler_free(&real);
}

void osc_sluice_fail_creation_with(MPI_Comm comm, int error_class) {
  pthread_mutex_lock(&mutex);
  if (*failure_on(comm))
    put_back(failure_on(comm)); /* a window of Open MPI's own calls no handler */
  struct failure* failure = malloc(sizeof *failure);
  if (failure && (stand_in || PMPI_Comm_create_errhandler(pass_on, &stand_in) == MPI_SUCCESS)) {
    *failure = (struct failure){comm, NULL, error_class, pthread_self(), failures};
    failures = failure;
    PMPI_Comm_get_errhandler(comm, &failure->displaced);
    PMPI_Comm_set_errhandler(comm, stand_in);
  } else {
    free(failure);
  }
  pthread_mutex_unlock(&mutex);
}
