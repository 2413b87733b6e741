/* Each file fills in its own part of the module. */
#pragma once

#include "oshmem/mca/common/sluice/version.h"
#include "oshmem/symmetric/c_api.h"

void spml_sluice_offer_memory(mca_spml_base_module_t* module);
void spml_sluice_offer_communication(mca_spml_base_module_t* module);
void spml_sluice_offer_waits(mca_spml_base_module_t* module);
