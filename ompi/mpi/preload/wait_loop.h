/* An MPI without a progress hook still polls its network library on each turn of every wait. Sluice
 * steps into that call, so a rank in a collective, a receive or a probe serves its peers at once,
 * while the MPI runs its own algorithms. */
#pragma once

/* From now on the MPI's waits call `poll`, if they use UCX or libfabric as a shared library. The
 * MPI may hold its locks then, so `poll` must not call it. */
void poll_in_wait_loop(void (*poll)(void));
