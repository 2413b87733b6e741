// The MPI ends when the world and the last session have both ended, in either order. Until then any
// window and datatype may be used. Afterwards a new session may give out their handles again.
#include <mutex>

#include "ompi/mpi/datatypes.h"
#include "ompi/mpi/handle.h"
#include "ompi/mpi/progress.h"
#include "ompi/mpi/runtime.h"
#include "ompi/mpi/window.h"

namespace sluice::mpi {
namespace {

// Threads that end two sessions at once must agree on whose is the last.
std::mutex finalize_mutex;
bool world_is_ending = false;

// The callbacks of MPI_COMM_SELF's attributes may still use windows, and so may the other ranks
// until they have finalized too. So Sluice ends after the MPI.
template <class Finalize>
int end_all_after(Finalize finalize) {
  end_hook();
  const int code = finalize();
  forget_mpi_progress();
  windows.clear([](Window* leaked) {
    sluice_end_window(leaked->engine());
    delete leaked;
  });
  forget_types();
  forget_hosts();
  stop_engine();
  return code;
}

int finalize_world() {
  std::unique_lock lock(finalize_mutex);
  world_is_ending = true;
  const bool last = preload.count_sessions(0) == 0;
  lock.unlock();
  end_handles_of_world();
  return last ? end_all_after(pmpi.Finalize) : pass_on<&sluice_calls::Finalize>();
}

#ifdef MPI_SESSION_NULL
int finalize_session(MPI_Session* session) {
  const auto finalize = [=] { return pass_on<&sluice_calls::Session_finalize>(session); };
  if (!session || *session == MPI_SESSION_NULL) return finalize();
  std::unique_lock lock(finalize_mutex);
  const bool last = preload.count_sessions(-1) == 0 && (world_is_ending || !world_exists());
  lock.unlock();
  return last ? end_all_after(finalize) : finalize();
}
#endif

}  // namespace

void serve_finalize(sluice_calls& calls) {
  calls.Finalize = finalize_world;
#ifdef MPI_SESSION_NULL
  calls.Session_finalize = finalize_session;
#endif
}

}  // namespace sluice::mpi
