/* What a test can see of Sluice from outside: counters, hints and the process's resources. */
#pragma once

#include "check.h"

/* Whether libsluice-mpi.so serves, and not a component. */
bool is_preloaded(void);

/* The MPI_T variable osc_sluice_NAME. A count starts at zero when it is first read. */
long long counter(const char* name);

/* The value that MPI_Win_get_info reports, valid until the next call; "" when the key is absent. */
const char* hint(MPI_Win win, const char* key);
MPI_Info info_with(const char* key, const char* value);

long entries_in(const char* folder);
long open_descriptors(void);
long mappings(void);

/* A number from a status file of /proc, such as "VmHWM". */
unsigned long long status_field(const char* path, const char* name, int base);

/* The path of the assist thread's status file, or NULL when there is no such thread. */
const char* assist_thread_status(void);

/* Whether a signal has stopped all threads of the process. */
bool is_stopped(int pid);

/* Gives a fault time to show. No test relies on a pause to pass. */
void pause_ms(long milliseconds);
