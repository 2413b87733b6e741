// Whether Sluice or the MPI serves a window. All ranks reach the same answer.
//
// The MPI gets a window if a rank has an obstacle, or if the window needs a network and some rank
// has none, a slow one, or another than the rest. Where the MPI cannot serve it either, a slow
// network is used with a warning, and a missing one is an error.
#pragma once

#include <functional>

#include "opal/engine/collectives.h"
#include "opal/network/choice.h"

namespace sluice {

// One rank's side of the question.
struct Candidacy {
  const char* obstacle = nullptr;  // why this rank cannot serve the window, whatever the network
  bool shares_memory = true;
  const NetworkChoice* chosen = nullptr;  // if the process has chosen its network
  std::function<const NetworkChoice&()> choose{};
  std::function<bool()> mpi_can_serve{};  // asked on all ranks or on none
};

struct Verdict {
  bool sluice_serves = true;
  std::string line{};  // on one rank, what the user should be told
};

// Collective. It takes one allreduce where all is well, and a second while a rank has yet to
// choose.
Verdict agree_on_server(Collectives& comm, const Candidacy& own);

}  // namespace sluice
