/* Each file fills in its own part of the module. */
#pragma once

#include "oshmem/mca/common/sluice/team.h"
#include "oshmem/symmetric/c_api.h"

void spml_sluice_offer_memory(mca_spml_base_module_t* module);
void spml_sluice_offer_communication(mca_spml_base_module_t* module);
void spml_sluice_offer_waits(mca_spml_base_module_t* module);
void spml_sluice_offer_teams(mca_spml_base_module_t* module);
void spml_sluice_offer_collectives(mca_spml_base_module_t* module);

#if OMPI_MAJOR_VERSION >= 5
/* The predefined teams last as long as the symmetric memory. */
void spml_sluice_open_teams(void);
void spml_sluice_close_teams(void);
/* May be collective over the team. */
MPI_Comm spml_sluice_comm(shmem_team_t handle);

static inline struct sluice_team* team_of(shmem_team_t handle) {
  return (struct sluice_team*)handle;
}

static inline int spml_sluice_refuse(const char* call, const char* cause) {
  sluice_complain(NULL, call, cause);
  return OSHMEM_ERR_BAD_PARAM;
}
#endif
