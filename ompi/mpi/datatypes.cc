#include "ompi/mpi/datatypes.h"

#include <forward_list>
#include "ompi/mpi/predefined.h"
#include "ompi/mpi/type_map.h"

namespace sluice::mpi {
namespace {

std::mutex conversion_mutex;
std::atomic<int> converted_key{MPI_KEYVAL_INVALID};
// Finds a derived type sooner than its attribute does. It takes only as many as keep it quick.
constinit HandleTable<MPI_Datatype, sluice_type> derived_types;
std::atomic<int> derived_in_table{0};

sluice_type_map describe(MPI_Datatype type, const TypeMap& map) {
  MPI_Count lower = 0;
  MPI_Count extent = 0;
  PMPI_Type_get_extent_x(type, &lower, &extent);
  return {extent, map.steps.size(), map.steps.data(), [](const void* steps, size_t index) {
            return static_cast<const sluice_step*>(steps)[index];
          }};
}

// The caller of these two holds the mutex.
const sluice_type* convert_predefined(MPI_Datatype type) {
  if (const sluice_type* known = predefined_types.find(type)) return known;
  // Never destroyed, as exit handlers may call MPI.
  static auto& names = *new std::forward_list<std::array<char, MPI_MAX_OBJECT_NAME>>;
  char* name = names.emplace_front().data();
  int length = 0;
  PMPI_Type_get_name(type, name, &length);
  const TypeMap map = type_map_of(type);
  const sluice_type_map described = describe(type, map);
  sluice_type* made = sluice_predefined_type(&described, kind_of(type), name);
  if (!made) throw std::bad_alloc();
  predefined_types.set(type, made);
  return made;
}

void keep_with(MPI_Datatype type, sluice_type* made) {
  const auto forget = [](MPI_Datatype freed, int, void* converted, void*) -> int {
    if (derived_types.remove(freed, static_cast<sluice_type*>(converted))) --derived_in_table;
    sluice_free_type(static_cast<sluice_type*>(converted));
    return MPI_SUCCESS;
  };
  int key = converted_key;
  if (key == MPI_KEYVAL_INVALID) {
    PMPI_Type_create_keyval(MPI_TYPE_NULL_COPY_FN, forget, &key, nullptr);
    converted_key = key;
  }
  PMPI_Type_set_attr(type, key, made);
  if (derived_in_table >= 2 * decltype(derived_types)::kBuckets) return;
  derived_types.set(type, made);
  ++derived_in_table;
}

const sluice_type* kept_with(MPI_Datatype type) {
  const int key = converted_key;
  void* kept = nullptr;
  int present = 0;
  if (key != MPI_KEYVAL_INVALID) PMPI_Type_get_attr(type, key, &kept, &present);
  return present ? static_cast<const sluice_type*>(kept) : nullptr;
}

int convert_type(const Window& window, const char* call, MPI_Datatype type,
                 const sluice_type*& found) {
  const std::lock_guard guard(conversion_mutex);
  found = is_predefined(type) ? convert_predefined(type) : kept_with(type);
  if (found) return MPI_SUCCESS;
  const TypeMap map = type_map_of(type);
  const sluice_type_map described = describe(type, map);
  const bool uniform = !map.mixed && !map.steps.empty();
  sluice_type* made = nullptr;
  const int code = sluice_derived_type(window.engine(), call, &described,
                                       uniform ? convert_predefined(map.basic) : nullptr, &made);
  if (code == MPI_SUCCESS) keep_with(type, made);
  found = made;
  return code;
}

// No call tells whether a type is committed. But the MPI checks the arguments of a put to nobody,
// and gives the window's handler the error that it would give without Sluice.
int check_type(const Window& window, MPI_Datatype type) {
  const char unread = 0;
  return pmpi.Put(&unread, 1, type, MPI_PROC_NULL, 0, 1, type, window.handle);
}

}  // namespace

int find_other_type(const Window& window, const char* call, MPI_Datatype type,
                    const sluice_type*& found) {
  found = derived_types.find(type);
  if (found || type == MPI_DATATYPE_NULL || type == MPI_Datatype{}) return MPI_SUCCESS;
  if (const int code = check_type(window, type)) return code;
  int code = MPI_SUCCESS;
  try {
    code = convert_type(window, call, type, found);
  } catch (const std::bad_alloc&) {
    return window.refuse(call, MPI_ERR_NO_MEM, "there is no memory to describe the datatype");
  }
  return window.raise(code);
}

void forget_types() {
  predefined_types.clear(sluice_free_type);
  derived_types.clear(sluice_free_type);
  derived_in_table = 0;
  converted_key = MPI_KEYVAL_INVALID;
}

}  // namespace sluice::mpi
