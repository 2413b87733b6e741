/* What differs between Open MPI 4.1 and its later series. */
#pragma once

#include "ompi_config.h"

#include <stdio.h>
#include <stdlib.h>

#include "mpi.h"
#include "ompi/runtime/mpiruntime.h"
#include "opal/util/info_subscriber.h"
#include "opal/util/proc.h"

#if OMPI_MAJOR_VERSION >= 5

#include "ompi/instance/instance.h"
#include "opal/mca/pmix/pmix-internal.h"

/* Weak, so that Open MPI 4 can load this build far enough to be told that it is the wrong one. */
#pragma weak ompi_instance_count
#pragma weak opal_pmix_convert_nspace

typedef const char* info_text;
enum { LONGEST_SUBSCRIBED_KEY = OPAL_MAX_INFO_KEY };

static inline bool find_info(opal_info_t* info, const char* key, char* value, size_t room) {
  opal_cstring_t* found = NULL;
  int present = 0;
  opal_info_get(info, key, &found, &present);
  if (!present) return false;
  snprintf(value, room, "%s", found->string);
  OBJ_RELEASE(found);
  return true;
}

static inline uint32_t ranks_in_job(void) { return opal_process_info.num_procs; }

static inline bool runtime_is_ending(void) { return ompi_instance_count == 0; }

static inline bool find_job(char* nspace, opal_jobid_t* job) {
  return opal_pmix_convert_nspace(job, nspace) == OPAL_SUCCESS;
}

static inline bool deaths_go_unannounced(void) { return false; }

/* Stays true from the first session, or MPI_Init_thread, that asks for MPI_THREAD_MULTIPLE. */
static inline bool any_session_has_threads(void) { return opal_using_threads(); }

#else

/* Weak, so that Open MPI 5 can load this build far enough to be told that it is the wrong one. */
#pragma weak ompi_group_get_proc_ptr_raw
#pragma weak opal_convert_string_to_jobid

typedef char* info_text;
enum { LONGEST_SUBSCRIBED_KEY = OPAL_MAX_INFO_KEY - sizeof OPAL_INFO_SAVE_PREFIX };

static inline bool find_info(opal_info_t* info, const char* key, char* value, size_t room) {
  int present = 0;
  opal_info_get(info, key, (int)room - 1, value, &present);
  return present;
}

static inline uint32_t ranks_in_job(void) {
  int size = 1;
  PMPI_Comm_size(MPI_COMM_WORLD, &size);
  return (uint32_t)size;
}

static inline bool runtime_is_ending(void) {
  return ompi_mpi_state >= OMPI_MPI_STATE_FINALIZE_PAST_COMM_SELF_DESTRUCT;
}

static inline bool find_job(char* nspace, opal_jobid_t* job) {
  return opal_convert_string_to_jobid(job, nspace) == OPAL_SUCCESS;
}

/* Only this option lets survivors live. PMIx 4 then rejects the launcher's notices as malformed. */
static inline bool deaths_go_unannounced(void) {
  return getenv("OMPI_MCA_orte_enable_recovery") != NULL;
}

static inline bool any_session_has_threads(void) { return false; }

#endif
