/* The libraries around libsluice-mpi.so: the program's MPI, and Sluice's front end. */
#pragma once

#include <stdbool.h>

#include "ompi/mpi/calls.h"

/* What a name would be without this library, in the global scope or the MPI's. May be null. */
void* find_next(const char* name);
/* The same in any scope, for a function that was called. Without one it ends the process. */
void* require_next(const char* name);

/* Whether a thread may be inside the MPI while another makes a window. */
bool mpi_may_have_threads(void);
/* Whether the program's calls come here, and the mpi.h of the build had all that its MPI has. */
bool sees_all_calls(void);

/* False, after a warning, if the front end is for another ABI than the program's. */
bool load_front_end(struct sluice_calls* served, const struct sluice_preload* given);
