/* For the read cache: marks the OpenSHMEM calls that can tell a PE of another's write. */
#pragma once

#include <stdatomic.h>

/* The next library's function of that name. Ends the process if there is none. */
__attribute__((visibility("hidden"))) void* sluice_find_next(const char* name);

/* Around each such call. */
__attribute__((visibility("hidden"))) void sluice_enter_call(void);
__attribute__((visibility("hidden"))) void sluice_leave_call(void);

/* From now on each such call ends by calling `note`. Returns the count of those that are running.
 */
const atomic_int* sluice_report_shmem_news(void (*note)(void));
