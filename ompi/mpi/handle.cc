#include "ompi/mpi/handle.h"

#include <atomic>
#include <mutex>

#include "ompi/mpi/runtime.h"
#include "ompi/mpi/window.h"

namespace sluice::mpi {
namespace {

// Open MPI asks each osc component about each window. In 5.0, osc/ucx starts UCX to answer, and
// prints an error if that finds no fast network. So while this object lasts, osc/ucx declines this
// thread's windows unasked.
class WithoutOscUcx {
 public:
  WithoutOscUcx() {
    static Component* const found = find_component();
    if (!found) return;
    component_ = found;
    declining = true;
    own_query = component_->query.exchange(query_unless_declining);
  }
  WithoutOscUcx(const WithoutOscUcx&) = delete;
  ~WithoutOscUcx() {
    if (component_) component_->query = own_query.load();
    declining = false;
  }

 private:
  using Query = int (*)(void*, void*, void*, void*, void*, void*, void*);

  // An osc component, as version 2.1 of Open MPI's component architecture lays it out.
  struct Component {
    std::array<int, 2> architecture;
    std::array<std::byte, 264> description_and_init;
    std::atomic<Query> query;
  };

  // Open MPI 4 starts nothing to answer, and is told by its lack of sessions.
  static Component* find_component() {
    if (!find_in_mpi("opal_progress") || !find_in_mpi("PMPI_Session_init")) return nullptr;
    auto* found = find_in_mpi<Component*>("mca_osc_ucx_component");
    return found && found->architecture == std::array{2, 1} ? found : nullptr;
  }

  static int query_unless_declining(void* window, void* base, void* size, void* unit, void* comm,
                                    void* info, void* flavor) {
    return declining ? -1 : own_query.load()(window, base, size, unit, comm, info, flavor);
  }

  static inline thread_local bool declining = false;
  static inline std::atomic<Query> own_query;
  Component* component_ = nullptr;
};

std::mutex handle_mutex;
// Of this rank alone, and kept while the world lasts. MPI_COMM_SELF itself will not do: its errors
// are fatal, and MPICH would copy the program's attributes from it.
MPI_Comm kept_comm = MPI_COMM_NULL;
bool may_keep_comm = true;

MPI_Comm comm_of_this_rank(MPI_Comm parent) {
  MPI_Comm own = MPI_COMM_NULL;
  int rank = 0;
  MPI_Group all = MPI_GROUP_NULL;
  MPI_Group alone = MPI_GROUP_NULL;
  PMPI_Comm_rank(parent, &rank);
  PMPI_Comm_group(parent, &all);
  PMPI_Group_incl(all, 1, &rank, &alone);
  PMPI_Comm_create_group(parent, alone, 0, &own);
  PMPI_Group_free(&alone);
  PMPI_Group_free(&all);
  return own;
}

// Each window takes one of MPICH's 2,048 context IDs, and MPI_Win_allocate_shared crashes when none
// is left. MPI_Comm_dup only fails.
bool has_context_left([[maybe_unused]] MPI_Comm own) {
#ifndef OPEN_MPI
  MPI_Comm copy = MPI_COMM_NULL;
  if (PMPI_Comm_dup(own, &copy) != MPI_SUCCESS) return false;
  PMPI_Comm_free(&copy);
#endif
  return true;
}

bool make_empty_window(MPI_Comm own, MPI_Win* handle) {
  if (!has_context_left(own)) return false;
  void* unused = nullptr;
  {
    const WithoutOscUcx without;
    if (pmpi.Win_allocate_shared(0, 1, MPI_INFO_NULL, own, &unused, handle) == MPI_SUCCESS)
      return true;
  }
  // The user may have excluded Open MPI's osc/sm.
  return pmpi.Win_allocate(0, 1, MPI_INFO_NULL, own, &unused, handle) == MPI_SUCCESS;
}

}  // namespace

MPI_Win make_handle(MPI_Comm comm) {
  const std::lock_guard guard(handle_mutex);
  const bool keeps = may_keep_comm && world_exists() && preload.count_sessions(0) == 0;
  if (keeps && kept_comm == MPI_COMM_NULL) PMPI_Comm_split(MPI_COMM_SELF, 0, 0, &kept_comm);
  MPI_Comm own = keeps ? kept_comm : comm_of_this_rank(comm);
  if (own == MPI_COMM_NULL) return MPI_WIN_NULL;
  PMPI_Comm_set_errhandler(own, MPI_ERRORS_RETURN);
  MPI_Win handle = MPI_WIN_NULL;
  const bool made = make_empty_window(own, &handle);
  if (!keeps) PMPI_Comm_free(&own);
  return made ? handle : MPI_WIN_NULL;
}

void end_handles_of_world() {
  const std::lock_guard guard(handle_mutex);
  may_keep_comm = false;
  if (kept_comm != MPI_COMM_NULL) PMPI_Comm_free(&kept_comm);
}

}  // namespace sluice::mpi
