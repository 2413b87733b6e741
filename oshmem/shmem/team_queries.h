/* What spml/sluice exports for libsluice-shmem.so. */
#pragma once

/* shmem_team_translate_pe while Sluice serves the teams, and else null. */
extern int (*sluice_translate_pe)(void* from, int pe, void* into);
