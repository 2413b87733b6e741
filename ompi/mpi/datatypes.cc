#include "ompi/mpi/datatypes.h"

#include <algorithm>
#include <list>
#include <string>
#include <string_view>
#include "ompi/mpi/runtime.h"
#include "ompi/mpi/type_map.h"

namespace sluice::mpi {
namespace {

constinit HandleTable<MPI_Datatype, sluice_type> derived_types;
std::mutex conversion_mutex;

// MPI_CHAR counts as an integer, as it does in the MPIs themselves. Fortran's types of a given size
// are optional, so their names tell.
sluice_kind kind_of(MPI_Datatype type, std::string_view name) {
  const std::vector<std::pair<sluice_kind, std::vector<MPI_Datatype>>> listed{
      {SLUICE_UNSIGNED,
       {MPI_UNSIGNED_CHAR, MPI_UNSIGNED_SHORT, MPI_UNSIGNED, MPI_UNSIGNED_LONG,
        MPI_UNSIGNED_LONG_LONG, MPI_UINT8_T, MPI_UINT16_T, MPI_UINT32_T, MPI_UINT64_T}},
      {std::is_signed_v<char> ? SLUICE_SIGNED : SLUICE_UNSIGNED, {MPI_CHAR}},
      {SLUICE_SIGNED,
       {MPI_SIGNED_CHAR, MPI_SHORT, MPI_INT, MPI_LONG, MPI_LONG_LONG, MPI_INT8_T, MPI_INT16_T,
        MPI_INT32_T, MPI_INT64_T}},
      {SLUICE_FORTRAN_INTEGER, {MPI_AINT, MPI_OFFSET, MPI_COUNT}},
      {SLUICE_REAL, {MPI_FLOAT, MPI_DOUBLE, MPI_LONG_DOUBLE}},
      {SLUICE_FORTRAN_REAL, {MPI_DOUBLE_PRECISION}},
      {SLUICE_COMPLEX,
       {MPI_C_FLOAT_COMPLEX, MPI_C_DOUBLE_COMPLEX, MPI_C_LONG_DOUBLE_COMPLEX, MPI_CXX_FLOAT_COMPLEX,
        MPI_CXX_DOUBLE_COMPLEX, MPI_CXX_LONG_DOUBLE_COMPLEX}},
      {SLUICE_FORTRAN_COMPLEX, {MPI_DOUBLE_COMPLEX}},
      {SLUICE_LOGICAL, {MPI_C_BOOL, MPI_CXX_BOOL}},
      {SLUICE_BYTE, {MPI_BYTE}},
      {SLUICE_REAL_INT_PAIR, {MPI_FLOAT_INT, MPI_DOUBLE_INT, MPI_LONG_DOUBLE_INT}},
      {SLUICE_INTEGER_INT_PAIR, {MPI_SHORT_INT, MPI_2INT, MPI_LONG_INT, MPI_2INTEGER}},
      {SLUICE_REAL_PAIR, {MPI_2REAL, MPI_2DOUBLE_PRECISION}}};
  for (const auto& [kind, types] : listed) {
    if (std::ranges::count(types, type) > 0) return kind;
  }
  const int combiner = combiner_of(type);
  if (name.starts_with("MPI_INTEGER") || combiner == MPI_COMBINER_F90_INTEGER)
    return SLUICE_FORTRAN_INTEGER;
  if (name.starts_with("MPI_REAL")) return SLUICE_FORTRAN_REAL;
  if (name.starts_with("MPI_COMPLEX")) return SLUICE_FORTRAN_COMPLEX;
  if (name.starts_with("MPI_LOGICAL")) return SLUICE_LOGICAL;
  // Of 16 bytes, these may be a long double or a quad.
  int bytes = 0;
  PMPI_Type_size(type, &bytes);
  if (combiner == MPI_COMBINER_F90_REAL && bytes <= 8) return SLUICE_FORTRAN_REAL;
  return combiner == MPI_COMBINER_F90_COMPLEX && bytes <= 16 ? SLUICE_FORTRAN_COMPLEX
                                                             : SLUICE_OPAQUE;
}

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
  static std::list<std::array<char, MPI_MAX_OBJECT_NAME>> names;
  char* name = names.emplace_back().data();
  int length = 0;
  PMPI_Type_get_name(type, name, &length);
  const TypeMap map = type_map_of(type);
  const sluice_type_map described = describe(type, map);
  sluice_type* made = sluice_predefined_type(&described, kind_of(type, name), name);
  predefined_types.set(type, made);
  return made;
}

// MPI has no call that tells, but packing demands it. MPICH 4.0 crashes on packing an empty type.
bool is_committed(MPI_Datatype type) {
  MPI_Count bytes = 0;
  PMPI_Type_size_x(type, &bytes);
  if (bytes == 0) return true;
  const OwnComm own(MPI_COMM_NULL);
  std::array<char, 1> nothing{};
  int position = 0;
  return own.get() == MPI_COMM_NULL ||
         PMPI_Pack(nothing.data(), 0, type, nothing.data(), 0, &position, own.get()) == MPI_SUCCESS;
}

// No key is kept, as it would not outlast the last session.
void forget_with(MPI_Datatype type, sluice_type* made) {
  const auto forget = [](MPI_Datatype freed, int, void* converted, void*) -> int {
    derived_types.remove(freed, static_cast<sluice_type*>(converted));
    sluice_free_type(static_cast<sluice_type*>(converted));
    return MPI_SUCCESS;
  };
  int key = MPI_KEYVAL_INVALID;
  PMPI_Type_create_keyval(MPI_TYPE_NULL_COPY_FN, forget, &key, nullptr);
  PMPI_Type_set_attr(type, key, made);
  PMPI_Type_free_keyval(&key);
}

int convert_derived(const Window& window, const char* call, MPI_Datatype type,
                    const sluice_type*& found) {
  found = derived_types.find(type);
  if (found || !is_committed(type)) return MPI_SUCCESS;
  const TypeMap map = type_map_of(type);
  const sluice_type_map described = describe(type, map);
  const bool uniform = !map.mixed && !map.steps.empty();
  sluice_type* made = nullptr;
  const int code = sluice_derived_type(window.engine(), call, &described,
                                       uniform ? convert_predefined(map.basic) : nullptr, &made);
  if (code != MPI_SUCCESS) return code;
  derived_types.set(type, made);
  found = made;
  forget_with(type, made);
  return MPI_SUCCESS;
}

}  // namespace

int find_type(const Window& window, const char* call, MPI_Datatype type,
              const sluice_type*& found) {
  found = predefined_types.find(type);
  if (!found) found = derived_types.find(type);
  if (found || type == MPI_DATATYPE_NULL || type == MPI_Datatype{}) return MPI_SUCCESS;
  try {
    const std::lock_guard guard(conversion_mutex);
    if (!is_predefined(type)) return convert_derived(window, call, type, found);
    found = convert_predefined(type);
  } catch (const std::bad_alloc&) {
    found = nullptr;
  }
  return found ? MPI_SUCCESS : MPI_ERR_NO_MEM;
}

void forget_types() {
  predefined_types.clear(sluice_free_type);
  derived_types.clear(sluice_free_type);
}

}  // namespace sluice::mpi
