/* The engine as C sees it: one per process, shared by all components. No exception leaves it. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

struct sluice_parameter {
  const char* name;
  const char* fallback;
  char range[64];
  const char* help;
};

enum sluice_counter_kind { SLUICE_COUNT, SLUICE_TIME, SLUICE_PEAK };

struct sluice_counter {
  const char* name;
  enum sluice_counter_kind kind;
  const char* help;
};

/* Each returns false past the end of its table. */
bool sluice_describe_parameter(size_t index, struct sluice_parameter* parameter);
bool sluice_describe_counter(size_t index, struct sluice_counter* counter);

/* The parameter whose name is most like `name`, without osc_sluice_. */
const char* sluice_nearest_parameter(const char* name);
/* The default if `typed` is not valid: the refusal comes with the first window. */
int sluice_parse_priority(const char* typed);
/* A number or flag as the environment has it, before the engine runs. */
int64_t sluice_read_setting(const char* name);

uint64_t sluice_read_counter(size_t index);

struct sluice_runtime {
  uint64_t name;
  uint32_t job_ranks;
  uint32_t host_ranks;
  uint32_t host_cpus; /* that those ranks may use */
  bool threads;
  bool never_polls; /* the runtime has no progress loop to join, so the assist thread must run */
  /* A parameter without a value here is read from SLUICE_NAME, or else OMPI_MCA_osc_sluice_name. */
  const char* const* values; /* null, or in the order of the parameters' table */
  const int* error_codes;    /* in the order of SLUICE_CAUSES */
  void (*poll)(void);
  void (*complete)(void* request, int error_code);
  void (*abort_job)(void);
  /* Lists CPUs for the assist thread, and returns how many. With none, it shares the rank's. */
  size_t (*find_spare_cpus)(uint32_t* cpus, size_t room);
};

/* Opens no descriptor and starts no thread. False if there is no memory even for that, or
 * another front end has started it. */
bool sluice_start(const struct sluice_runtime* runtime);
bool sluice_running(void);
/* For reports, where the high half of a name is not the job's number. */
void sluice_number_job(uint32_t job);
/* Prints the cause of an error that the front end has found itself. */
void sluice_complain(const char* window_name, const char* call, const char* cause);
/* All windows are gone. Writes the report, and ends the assist thread and UCX. */
void sluice_stop(void);
/* For the runtime's progress loop, at any time. `threads` says that several may call at once by
 * now, whatever the start said. Returns the number of events. */
int sluice_poll(bool threads);
/* From any thread, between start and stop. */
void sluice_note_death(uint64_t name);

struct sluice_group {
  uint32_t rank;
  uint32_t size;
  uint32_t host; /* the same number on the ranks that the launcher placed on one host */
  bool threads;  /* several may call at once */
  void* context;
  bool (*allreduce_or)(void* context, void* bytes, size_t count); /* in place */
};

#ifdef __cplusplus
}
#endif
