/* The CPUs that the launcher gave this job on this host. */
#pragma once

#include <stddef.h>
#include <stdint.h>

uint32_t sluice_count_job_cpus(void);
/* Lists the job's CPUs that no rank is bound to: those nearest to this rank, if the topology is
 * at hand. Returns how many. */
size_t sluice_find_spare_cpus(uint32_t* cpus, size_t room);
