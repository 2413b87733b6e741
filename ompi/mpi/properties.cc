#include "ompi/mpi/properties.h"

#include <cstdio>
#include <cstring>
#include "ompi/mpi/window.h"

namespace sluice::mpi {
namespace {

// Null unless the key is a predefined one. For all but the base, C gets the value's address.
void* predefined_attribute(Window& window, int key) {
  if (key == MPI_WIN_BASE) return &window.base;
  if (key == MPI_WIN_SIZE) return &window.bytes;
  if (key == MPI_WIN_DISP_UNIT) return &window.unit;
  if (key == MPI_WIN_CREATE_FLAVOR) return &window.flavor;
  return key == MPI_WIN_MODEL ? &window.model : nullptr;
}

int get_attribute(MPI_Win win, int key, void* value, int* found) {
  Window* window = windows.find(win);
  void* own = window && value && found ? predefined_attribute(*window, key) : nullptr;
  if (!own) return pmpi.Win_get_attr(win, key, value, found);
  std::memcpy(value, key == MPI_WIN_BASE ? own : &own, sizeof own);
  *found = 1;
  return MPI_SUCCESS;
}

#if defined(OPEN_MPI) || defined(MPI_ABI_VERSION)
constexpr int kFortranKeyShift = 0;
#else
constexpr int kFortranKeyShift = 1;
#endif

Window* find_fortran_window(int win) {
#if defined(MPI_ABI_VERSION)
  return windows.find(PMPI_Win_fromint(win));
#elif defined(MPI_Win_f2c)
  return windows.find(MPI_Win_f2c(win));
#else
  return windows.find(PMPI_Win_f2c(win));
#endif
}

void correct_fortran_attribute(int win, int fortran_key, MPI_Aint* value) {
  Window* window = find_fortran_window(win);
  const int key = fortran_key - kFortranKeyShift;
  const void* own = window ? predefined_attribute(*window, key) : nullptr;
  if (!own) return;
  *value = key == MPI_WIN_BASE   ? reinterpret_cast<MPI_Aint>(window->base)
           : key == MPI_WIN_SIZE ? window->bytes
                                 : *static_cast<const int*>(own);
}

int refuse_unknown(const char* call, MPI_Win win) {
  const Window* window = windows.find(win);
  if (!window) return MPI_SUCCESS;
  return window->refuse(call, MPI_ERR_UNSUPPORTED_OPERATION,
                        "Sluice serves this window, and does not have this call");
}

int get_group(MPI_Win win, MPI_Group* group) {
  const Window* window = windows.find(win);
  if (!window || !group) return pmpi.Win_get_group(win, group);
  return PMPI_Group_excl(window->group, 0, &window->unit, group);  // a copy
}

int set_name(MPI_Win win, const char* name) {
  const int code = pmpi.Win_set_name(win, name);
  Window* window = windows.find(win);
  if (window && code == MPI_SUCCESS)
    std::snprintf(window->name.data(), window->name.size(), "%s", name);
  return code;
}

int set_info(MPI_Win win, MPI_Info info) {
  const Window* window = windows.find(win);
  if (!window) return pass_on<&sluice_calls::Win_set_info>(win, info);
  std::array<char, MPI_MAX_INFO_VAL> value{};
  for (size_t i = 0; const char* key = sluice_hint_key(i); ++i) {
    if (find_hint(&info, key, value.data(), value.size()))
      sluice_hint(window->engine(), key, value.data());
  }
  return MPI_SUCCESS;
}

int get_info(MPI_Win win, MPI_Info* info) {
  const Window* window = windows.find(win);
  if (!window || !info) return pmpi.Win_get_info(win, info);
  PMPI_Info_create(info);
  for (size_t i = 0; const char* key = sluice_hint_key(i); ++i) {
    PMPI_Info_set(*info, key, sluice_hint(window->engine(), key, nullptr));
  }
  if (SLUICE_MPI_RELEASE >= 41) PMPI_Info_set(*info, "mpi_memory_alloc_kinds", "mpi,system");
  return MPI_SUCCESS;
}

int attach(MPI_Win win, void* base, MPI_Aint bytes) {
  const Window* window = windows.find(win);
  if (!window) return pmpi.Win_attach(win, base, bytes);
  if (bytes < 0) return window->refuse("MPI_Win_attach", MPI_ERR_SIZE, "the size is negative");
  return window->raise(sluice_attach(window->engine(), base, bytes));
}

int detach(MPI_Win win, const void* base) {
  const Window* window = windows.find(win);
  return window ? window->raise(sluice_detach(window->engine(), base)) : pmpi.Win_detach(win, base);
}

template <auto kPmpi, class Unit>
int shared_query(MPI_Win win, int rank, MPI_Aint* size, Unit* unit_out, void* base) {
  const Window* window = windows.find(win);
  if (!window) return (pmpi.*kPmpi)(win, rank, size, unit_out, base);
  uint64_t bytes = 0;
  uint64_t unit = 1;
  const int code = sluice_shared_query(window->engine(), rank == MPI_PROC_NULL ? nullptr : &rank,
                                       &bytes, &unit, static_cast<void**>(base));
  *size = static_cast<MPI_Aint>(bytes);
  *unit_out = static_cast<Unit>(unit);
  return window->raise(code);
}

}  // namespace

bool find_hint(void* info, const char* key, char* value, size_t room) {
  const MPI_Info given = *static_cast<MPI_Info*>(info);
  int found = 0;
  if (given != MPI_INFO_NULL) PMPI_Info_get(given, key, static_cast<int>(room) - 1, value, &found);
  return found;
}

void serve_properties(sluice_calls& calls) {
  calls.Win_get_attr = get_attribute;
  calls.correct_fortran_attribute = correct_fortran_attribute;
  calls.refuse_unknown = refuse_unknown;
  calls.Win_get_group = get_group;
  calls.Win_set_name = set_name;
  calls.Win_set_info = set_info;
  calls.Win_get_info = get_info;
  calls.Win_attach = attach;
  calls.Win_detach = detach;
  calls.Win_shared_query = shared_query<&sluice_calls::Win_shared_query>;
#if SLUICE_MPI_RELEASE >= 40
  calls.Win_shared_query_c = shared_query<&sluice_calls::Win_shared_query_c>;
#endif
}

}  // namespace sluice::mpi
