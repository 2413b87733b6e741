#include "ompi/mca/common/sluice/deaths.h"

#include <pmix.h>
#include <pmix_version.h>
#include <stdatomic.h>
#include <string.h>
#include <time.h>

#include "ompi/mca/common/sluice/common_sluice.h"

static atomic_long handler = -1; /* PMIx's reference to it; negative while there is none */
static atomic_bool asking;
static pmix_proc_t self;

static void note_death(pmix_proc_t* dead) {
  opal_process_name_t name = {.vpid = dead->rank};
  if (find_job(dead->nspace, &name.jobid)) sluice_note_death(sluice_common_name(name));
}

static void note_deaths(size_t reference, pmix_status_t event, const pmix_proc_t* source,
                        pmix_info_t info[], size_t count, pmix_info_t* results, size_t result_count,
                        pmix_event_notification_cbfunc_fn_t pass_on, void* chain) {
  (void)reference, (void)event, (void)source, (void)results, (void)result_count;
  for (size_t i = 0; i < count; i++) {
    if (strcmp(info[i].key, PMIX_EVENT_AFFECTED_PROC) == 0 && info[i].value.type == PMIX_PROC) {
      note_death(info[i].value.data.proc);
    }
  }
  if (pass_on) pass_on(PMIX_EVENT_NO_ACTION_TAKEN, NULL, 0, NULL, NULL, chain);
}

/* Older releases announce each death, and have no query that waits. */
#if PMIX_VERSION_MAJOR >= 4
static void note_deaths_in(const pmix_value_t* table) {
  if (table->type != PMIX_DATA_ARRAY || table->data.darray->type != PMIX_INFO) return;
  const pmix_info_t* rows = table->data.darray->array;
  for (size_t i = 0; i < table->data.darray->size; i++) {
    const pmix_value_t* row = &rows[i].value;
    if (row->type == PMIX_PROC_INFO && row->data.pinfo->state > PMIX_PROC_STATE_ERROR) {
      note_death(&row->data.pinfo->proc);
    }
  }
}

/* Once a second, and only about this host: UCX notices the death of a remote peer. */
void sluice_ask_about_deaths(void) {
  static _Atomic time_t asked_at;
  if (!atomic_load_explicit(&asking, memory_order_acquire)) return;
  const time_t now = time(NULL);
  if (atomic_exchange(&asked_at, now) == now) return;

  pmix_info_t job = {.key = PMIX_PROCID, .value = {PMIX_PROC, {.proc = &self}}};
  pmix_query_t query = {(char*[]){PMIX_QUERY_LOCAL_PROC_TABLE, NULL}, &job, 1};
  pmix_info_t* answers = NULL;
  size_t count = 0;
  if (PMIx_Query_info(&query, 1, &answers, &count) == PMIX_SUCCESS) {
    for (size_t i = 0; i < count; i++) note_deaths_in(&answers[i].value);
    PMIX_INFO_FREE(answers, count);
  }
}
#else
void sluice_ask_about_deaths(void) {}
#endif

static void keep_handler(pmix_status_t status, size_t reference, void* unused) {
  (void)unused;
  if (status == PMIX_SUCCESS) handler = (long)reference;
}

void sluice_listen_for_deaths(void) {
  /* Not so in a singleton, or where Open MPI has a private copy of PMIx. */
  if (!PMIx_Initialized()) return;
  /* PMIx reads these two after the call has returned. */
  static pmix_status_t events[] = {
    PMIX_ERR_PROC_ABORTED,
    PMIX_ERR_PROC_REQUESTED_ABORT,
#if PMIX_VERSION_MAJOR >= 4
    PMIX_ERR_PROC_ABORTED_BY_SIG,
    PMIX_ERR_PROC_TERM_WO_SYNC,
    PMIX_ERR_PROC_KILLED_BY_CMD,
    PMIX_ERR_EXIT_NONZERO_TERM,
#endif
  };
  /* Open MPI's own handler ends the chain, so ours goes before it. */
  static pmix_info_t order = {.key = PMIX_EVENT_HDLR_PREPEND, .value = {PMIX_BOOL, {.flag = true}}};
  PMIx_Register_event_handler(events, sizeof events / sizeof *events, &order, 1, note_deaths,
                              keep_handler, NULL);
  asking = deaths_go_unannounced() && PMIx_Init(&self, NULL, 0) == PMIX_SUCCESS;
}

void sluice_stop_listening_for_deaths(void) {
  if (atomic_exchange(&asking, false)) PMIx_Finalize(NULL, 0);
  if (handler >= 0) PMIx_Deregister_event_handler((size_t)handler, NULL, NULL);
  handler = -1;
}
