/* Open MPI's segments and keys. The engine has its own keys, so Open MPI's are all one blank. */
#include "oshmem/mca/spml/sluice/spml_sluice.h"

/* With a null base or a valid id, Open MPI would attach a local peer's segment itself. */
static sshmem_mkey_t blank = {.va_base = &blank, .u.key = MAP_SEGMENT_SHM_INVALID};
static bool is_open;

/* The heap comes first, on all PEs together. The segments after it are static data. */
static sshmem_mkey_t* register_segment(void* start, size_t bytes, uint64_t id, int* keys) {
  (void)id;
  if (!is_open) {
    const struct sluice_group pes = sluice_common_group(oshmem_comm_world);
    sluice_shmem_open(&pes, start, bytes);
    SINCE_5(spml_sluice_open_teams();)
  }
  is_open = true;
  *keys = 1;
  return &blank;
}

/* The last moment at which the heap is still mapped. */
static int deregister_segment(sshmem_mkey_t* keys) {
  (void)keys;
  if (is_open) {
    SINCE_5(spml_sluice_close_teams();)
    sluice_shmem_close();
  }
  is_open = false;
  return OSHMEM_SUCCESS;
}

static int fetch_keys(shmem_ctx_t context, int pe, uint32_t segment, sshmem_mkey_t* keys) {
  (void)context, (void)pe, (void)segment;
  *keys = blank;
  return OSHMEM_SUCCESS;
}

static void* pointer(const void* symmetric, sshmem_mkey_t* key, int pe) {
  (void)key;
  return sluice_shmem_pointer(symmetric, pe);
}

void spml_sluice_offer_memory(mca_spml_base_module_t* module) {
  module->spml_register = register_segment;
  module->spml_deregister = deregister_segment;
  module->spml_oob_get_mkeys = fetch_keys;
  module->spml_rmkey_unpack = mca_spml_base_rmkey_unpack;
  module->spml_rmkey_free = mca_spml_base_rmkey_free;
  module->spml_rmkey_ptr = pointer;
  module->spml_memuse_hook = mca_spml_base_memuse_hook;
}
