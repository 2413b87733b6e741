// What libsluice-mpi.so calls once it has loaded the front end.
#include "ompi/mpi/window.h"

using namespace sluice::mpi;

[[gnu::visibility("default")]] void sluice_serve_calls(sluice_calls* served,
                                                       const sluice_preload* given) {
  preload = *given;
#define SLUICE_FIND(name) pmpi.name = find_in_mpi<decltype(pmpi.name)>("PMPI_" #name);
  SLUICE_SERVED_CALLS(SLUICE_FIND)
#undef SLUICE_FIND
  for (const auto serve : {serve_creation, serve_properties, serve_communication,
                           serve_synchronization, serve_requests, serve_finalize}) {
    serve(*served);
  }
}
