// What libsluice-mpi.so calls once it has loaded the front end.
#include "ompi/mpi/window.h"

using namespace sluice::mpi;

[[gnu::visibility("default")]] void sluice_serve_calls(sluice_calls* served,
                                                       void* (*find)(const char* name)) {
  find_in_mpi = find;
#define SLUICE_FIND(name) pmpi.name = reinterpret_cast<decltype(pmpi.name)>(find("PMPI_" #name));
  SLUICE_CREATORS(SLUICE_FIND)
  SLUICE_OTHER_CALLS(SLUICE_FIND)
#undef SLUICE_FIND
  for (const auto serve : {serve_creation, serve_properties, serve_communication,
                           serve_synchronization, serve_requests}) {
    serve(*served);
  }
}
