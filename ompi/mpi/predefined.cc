#include "ompi/mpi/predefined.h"

#include <algorithm>
#include <limits>
#include <utility>
#include <vector>
#include "ompi/mpi/type_map.h"

namespace sluice::mpi {
namespace {

// Fortran's types of a given size, each of which an mpi.h may lack.
sluice_kind kind_of_optional([[maybe_unused]] MPI_Datatype type) {
#ifdef MPI_INTEGER1
  if (type == MPI_INTEGER1) return SLUICE_FORTRAN_INTEGER;
#endif
#ifdef MPI_INTEGER2
  if (type == MPI_INTEGER2) return SLUICE_FORTRAN_INTEGER;
#endif
#ifdef MPI_INTEGER4
  if (type == MPI_INTEGER4) return SLUICE_FORTRAN_INTEGER;
#endif
#ifdef MPI_INTEGER8
  if (type == MPI_INTEGER8) return SLUICE_FORTRAN_INTEGER;
#endif
#ifdef MPI_INTEGER16
  if (type == MPI_INTEGER16) return SLUICE_FORTRAN_INTEGER;
#endif
#ifdef MPI_REAL4
  if (type == MPI_REAL4) return SLUICE_FORTRAN_REAL;
#endif
#ifdef MPI_REAL8
  if (type == MPI_REAL8) return SLUICE_FORTRAN_REAL;
#endif
#ifdef MPI_REAL16
  if (type == MPI_REAL16) return SLUICE_FORTRAN_REAL;
#endif
#ifdef MPI_COMPLEX8
  if (type == MPI_COMPLEX8) return SLUICE_FORTRAN_COMPLEX;
#endif
#ifdef MPI_COMPLEX16
  if (type == MPI_COMPLEX16) return SLUICE_FORTRAN_COMPLEX;
#endif
#ifdef MPI_COMPLEX32
  if (type == MPI_COMPLEX32) return SLUICE_FORTRAN_COMPLEX;
#endif
#ifdef MPI_LOGICAL1
  if (type == MPI_LOGICAL1) return SLUICE_LOGICAL;
#endif
#ifdef MPI_LOGICAL2
  if (type == MPI_LOGICAL2) return SLUICE_LOGICAL;
#endif
#ifdef MPI_LOGICAL4
  if (type == MPI_LOGICAL4) return SLUICE_LOGICAL;
#endif
#ifdef MPI_LOGICAL8
  if (type == MPI_LOGICAL8) return SLUICE_LOGICAL;
#endif
  return SLUICE_OPAQUE;
}

// Of 16 bytes, MPI_Type_create_f90_real gives a long double if that has the precision asked for,
// and else a quad.
bool fits_long_double(MPI_Datatype type) {
  return f90_precision_of(type) <= std::numeric_limits<long double>::digits10;
}

}  // namespace

// MPI_CHAR counts as an integer, as it does in the MPIs themselves.
sluice_kind kind_of(MPI_Datatype type) {
  const std::vector<std::pair<sluice_kind, std::vector<MPI_Datatype>>> listed{
      {SLUICE_UNSIGNED,
       {MPI_UNSIGNED_CHAR, MPI_UNSIGNED_SHORT, MPI_UNSIGNED, MPI_UNSIGNED_LONG,
        MPI_UNSIGNED_LONG_LONG, MPI_UINT8_T, MPI_UINT16_T, MPI_UINT32_T, MPI_UINT64_T}},
      {std::is_signed_v<char> ? SLUICE_SIGNED : SLUICE_UNSIGNED, {MPI_CHAR}},
      {SLUICE_SIGNED,
       {MPI_SIGNED_CHAR, MPI_SHORT, MPI_INT, MPI_LONG, MPI_LONG_LONG, MPI_INT8_T, MPI_INT16_T,
        MPI_INT32_T, MPI_INT64_T}},
      {SLUICE_FORTRAN_INTEGER, {MPI_AINT, MPI_OFFSET, MPI_COUNT, MPI_INTEGER}},
      {SLUICE_REAL, {MPI_FLOAT, MPI_DOUBLE, MPI_LONG_DOUBLE}},
      {SLUICE_FORTRAN_REAL, {MPI_REAL, MPI_DOUBLE_PRECISION}},
      {SLUICE_COMPLEX,
       {MPI_C_FLOAT_COMPLEX, MPI_C_DOUBLE_COMPLEX, MPI_C_LONG_DOUBLE_COMPLEX, MPI_CXX_FLOAT_COMPLEX,
        MPI_CXX_DOUBLE_COMPLEX, MPI_CXX_LONG_DOUBLE_COMPLEX}},
      {SLUICE_FORTRAN_COMPLEX, {MPI_COMPLEX, MPI_DOUBLE_COMPLEX}},
      {SLUICE_LOGICAL, {MPI_C_BOOL, MPI_CXX_BOOL, MPI_LOGICAL}},
      {SLUICE_BYTE, {MPI_BYTE}},
      {SLUICE_REAL_INT_PAIR, {MPI_FLOAT_INT, MPI_DOUBLE_INT, MPI_LONG_DOUBLE_INT}},
      {SLUICE_INTEGER_INT_PAIR, {MPI_SHORT_INT, MPI_2INT, MPI_LONG_INT, MPI_2INTEGER}},
      {SLUICE_REAL_PAIR, {MPI_2REAL, MPI_2DOUBLE_PRECISION}}};
  for (const auto& [kind, types] : listed) {
    if (std::ranges::count(types, type) > 0) return kind;
  }
  switch (combiner_of(type)) {
    case MPI_COMBINER_F90_INTEGER: return SLUICE_FORTRAN_INTEGER;
    case MPI_COMBINER_F90_REAL: return fits_long_double(type) ? SLUICE_REAL : SLUICE_FORTRAN_REAL;
    case MPI_COMBINER_F90_COMPLEX:
      return fits_long_double(type) ? SLUICE_COMPLEX : SLUICE_FORTRAN_COMPLEX;
    default: return kind_of_optional(type);
  }
}

}  // namespace sluice::mpi
