// A window that Sluice serves, and what the front end's files share.
#pragma once

#include <array>
#include <cstddef>
#include <memory>
#include "ompi/mpi/calls.h"
#include "ompi/mpi/handle_table.h"
#include "ompi/rma/c_api.h"

namespace sluice::mpi {

// The MPI's own functions, for its own windows and requests.
inline sluice_calls pmpi;
inline sluice_preload preload;

template <class Pointer = void*>
Pointer find_in_mpi(const char* name) {
  return reinterpret_cast<Pointer>(preload.find(name));
}

// Gives a call to the MPI. The engine does not see what that reads or waits for, so it is news.
template <auto kPmpi, class... Arguments>
[[gnu::noinline]] int pass_on(Arguments... arguments) {
  const int code = (pmpi.*kPmpi)(arguments...);
  preload.note_news();
  return code;
}

struct Window {
  sluice_window* engine() const { return reinterpret_cast<sluice_window*>(place.get()); }

  // Gives an error to the window's handler.
  int raise(int code) const {
    if (code != MPI_SUCCESS) [[unlikely]] {
      PMPI_Win_call_errhandler(handle, code);
    }
    return code;
  }
  // The same for a misuse that the engine has not seen.
  [[gnu::cold]] int refuse(const char* call, int code, const char* cause) const {
    sluice_complain(name.data(), call, cause);
    return raise(code);
  }

  std::unique_ptr<std::byte[]> place;
  MPI_Win handle = MPI_WIN_NULL;
  MPI_Group group = MPI_GROUP_NULL;
  std::array<char, MPI_MAX_OBJECT_NAME> name{};
  bool closed = false;

  // The predefined attributes.
  void* base = nullptr;
  MPI_Aint bytes = 0;
  int unit = 1;
  int flavor = MPI_WIN_FLAVOR_CREATE;
  int model = MPI_WIN_UNIFIED;
};

inline constinit HandleTable<MPI_Win, Window> windows;

// Each fills in its part of the calls.
void serve_creation(sluice_calls& calls);
void serve_properties(sluice_calls& calls);
void serve_communication(sluice_calls& calls);
void serve_synchronization(sluice_calls& calls);
void serve_requests(sluice_calls& calls);
void serve_finalize(sluice_calls& calls);

}  // namespace sluice::mpi
