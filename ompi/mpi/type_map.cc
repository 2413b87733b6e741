#include "ompi/mpi/type_map.h"

#include <algorithm>
#include <span>

namespace sluice::mpi {
namespace {

#if SLUICE_MPI_RELEASE >= 40
// An older MPI of the same ABI lacks these, and has no type that needs them.
#pragma weak PMPI_Type_get_envelope_c
#pragma weak PMPI_Type_get_contents_c
#endif

// What a type's constructor was given.
class Contents {
 public:
  explicit Contents(MPI_Datatype type, bool only_combiner = false) {
    std::vector<int> integers;
    std::vector<MPI_Aint> addresses;
    std::vector<MPI_Count> counts;
    const auto read = [&](auto envelope, auto contents, auto... sizes) {
      envelope(&sizes..., &combiner);
      if (only_combiner || combiner == MPI_COMBINER_NAMED) return;
      contents(sizes...);
    };
    const auto read_small = [&](int with_integers, int with_addresses, int with_types) {
      integers.resize(with_integers);
      addresses.resize(with_addresses);
      types.resize(with_types);
      PMPI_Type_get_contents(type, with_integers, with_addresses, with_types, integers.data(),
                             addresses.data(), types.data());
    };
    bool large = false;
#if SLUICE_MPI_RELEASE >= 40
    const auto read_large = [&](MPI_Count with_integers, MPI_Count with_addresses,
                                MPI_Count with_counts, MPI_Count with_types) {
      integers.resize(with_integers);
      addresses.resize(with_addresses);
      counts.resize(with_counts);
      types.resize(with_types);
      PMPI_Type_get_contents_c(type, with_integers, with_addresses, with_counts, with_types,
                               integers.data(), addresses.data(), counts.data(), types.data());
    };
    large = PMPI_Type_get_envelope_c != nullptr;
    constexpr MPI_Count kNone = 0;
    if (large)
      read([=](auto... into) { PMPI_Type_get_envelope_c(type, into...); }, read_large, kNone, kNone,
           kNone, kNone);
#endif
    if (!large)
      read([=](auto... into) { PMPI_Type_get_envelope(type, into...); }, read_small, 0, 0, 0);

    // Large counts are put where the ordinary constructor has them.
    const ptrdiff_t before = combiner == MPI_COMBINER_SUBARRAY ? 1
                             : combiner == MPI_COMBINER_DARRAY ? 3
                                                               : 0;
    numbers.assign(integers.begin(), integers.end());
    if (!counts.empty()) numbers.insert(numbers.begin() + before, counts.begin(), counts.end());
    numbers.insert(numbers.end(), addresses.begin(), addresses.end());
  }
  Contents(const Contents&) = delete;
  ~Contents() {
    for (MPI_Datatype& type : types) {
      if (!is_predefined(type)) PMPI_Type_free(&type);
    }
  }

  int combiner = MPI_COMBINER_NAMED;
  std::vector<int64_t> numbers;  // in the order of the constructor's arguments
  std::vector<MPI_Datatype> types;
};

bool makes_predefined(int combiner) {
#if SLUICE_MPI_RELEASE >= 41
  if (combiner == MPI_COMBINER_VALUE_INDEX) return true;
#endif
  return combiner == MPI_COMBINER_NAMED || combiner == MPI_COMBINER_F90_REAL ||
         combiner == MPI_COMBINER_F90_COMPLEX || combiner == MPI_COMBINER_F90_INTEGER;
}

int64_t extent_of(MPI_Datatype type) {
  MPI_Count lower = 0;
  MPI_Count extent = 0;
  PMPI_Type_get_extent_x(type, &lower, &extent);
  return extent;
}

sluice_step run_at(int64_t offset, uint64_t bytes) {
  return {sluice_step::SLUICE_RUN, offset, bytes, 1, 0};
}

// Only a pair has a gap, before its index.
TypeMap map_of_predefined(MPI_Datatype type, const Contents& contents) {
  MPI_Count bytes = 0;
  MPI_Count lower = 0;
  MPI_Count reach = 0;
  MPI_Count index = sizeof(int);
  PMPI_Type_size_x(type, &bytes);
  if (bytes == 0) return {};
  PMPI_Type_get_true_extent_x(type, &lower, &reach);
  if (reach == bytes) return {{run_at(0, bytes)}, type};
  if (contents.types.size() == 2) PMPI_Type_size_x(contents.types[1], &index);
  return {{run_at(0, bytes - index), run_at(reach - index, index)}, type};
}

// Appends `times` copies of `part`, `apart` apart, from `offset` on.
void repeat(TypeMap& map, const TypeMap& part, int64_t offset, int64_t times, int64_t apart) {
  if (times <= 0 || part.steps.empty()) return;
  map.mixed |= part.mixed || (!map.steps.empty() && map.basic != part.basic);
  map.basic = part.basic;
  const sluice_step& first = part.steps[0];
  if (part.steps.size() == 1 && static_cast<int64_t>(first.block) == apart) {
    map.steps.push_back(run_at(first.offset + offset, first.block * times));
    return;
  }
  if (map.steps.empty()) map.steps.reserve(part.steps.size() + 2);
  if (times > 1)
    map.steps.push_back({sluice_step::SLUICE_LOOP, 0, 0, static_cast<uint64_t>(times), apart});
  for (sluice_step step : part.steps) {
    step.offset += offset;
    map.steps.push_back(step);
  }
  if (times > 1) map.steps.push_back({sluice_step::SLUICE_END_LOOP, 0, 0, 0, 0});
}

TypeMap repeated(const TypeMap& part, int64_t times, int64_t apart) {
  TypeMap map;
  repeat(map, part, 0, times, apart);
  return map;
}

// The indices of one dimension of an array: from `first`, blocks of `block`, `period` apart.
struct Dimension {
  int64_t size;
  int64_t first;
  int64_t block;
  int64_t period;
};

TypeMap map_of_array(std::vector<Dimension> dimensions, int64_t order, TypeMap map, int64_t unit) {
  if (order == MPI_ORDER_C) std::ranges::reverse(dimensions);
  for (const auto& [size, first, block, period] : dimensions) {
    const int64_t whole = first + block <= size ? (size - first - block) / period + 1 : 0;
    const int64_t rest = first + whole * period;
    TypeMap outer;
    repeat(outer, repeated(map, block, unit), first * unit, whole, period * unit);
    repeat(outer, map, rest * unit, size - rest, unit);
    map = std::move(outer);
    unit *= size;
  }
  return map;
}

std::vector<Dimension> subarray_dimensions(std::span<const int64_t> numbers) {
  const int64_t count = numbers[0];
  std::vector<Dimension> dimensions;
  for (int64_t i = 1; i <= count; ++i) {
    dimensions.push_back(
        {numbers[i], numbers[2 * count + i], numbers[count + i], std::max<int64_t>(numbers[i], 1)});
  }
  return dimensions;
}

// Processes are numbered in C's order, whatever the array's is.
std::vector<Dimension> darray_dimensions(std::span<const int64_t> numbers) {
  const int64_t count = numbers[2];
  std::vector<Dimension> dimensions(count);
  for (int64_t i = count - 1, rank = numbers[1]; i >= 0; --i) {
    const auto argument = [&](int64_t array) { return numbers[3 + array * count + i]; };
    const int64_t size = argument(0);
    const int64_t processes = argument(3);
    const int64_t usual =
        argument(1) == MPI_DISTRIBUTE_CYCLIC ? 1 : (size + processes - 1) / processes;
    const bool given =
        argument(1) != MPI_DISTRIBUTE_NONE && argument(2) != MPI_DISTRIBUTE_DFLT_DARG;
    const int64_t block = std::max<int64_t>(given ? argument(2) : usual, 1);
    dimensions[i] = {size, rank % processes * block, block, processes * block};
    rank /= processes;
  }
  return dimensions;
}

TypeMap map_of_struct(const Contents& contents) {
  const size_t count = contents.types.size();
  TypeMap map;
  for (size_t i = 0; i < count; ++i) {
    repeat(map, type_map_of(contents.types[i]), contents.numbers[1 + count + i],
           contents.numbers[1 + i], extent_of(contents.types[i]));
  }
  return map;
}

}  // namespace

int combiner_of(MPI_Datatype type) { return Contents(type, true).combiner; }

int64_t f90_precision_of(MPI_Datatype type) { return Contents(type).numbers[0]; }

bool is_predefined(MPI_Datatype type) { return makes_predefined(combiner_of(type)); }

TypeMap type_map_of(MPI_Datatype type) {
  const Contents contents(type);
  const int combiner = contents.combiner;
  if (makes_predefined(combiner)) return map_of_predefined(type, contents);
  if (combiner == MPI_COMBINER_STRUCT || contents.types.empty()) return map_of_struct(contents);

  const std::vector<int64_t>& numbers = contents.numbers;
  TypeMap part = type_map_of(contents.types[0]);
  const int64_t extent = extent_of(contents.types[0]);
  switch (combiner) {
    case MPI_COMBINER_DUP:
    case MPI_COMBINER_RESIZED: return part;
    case MPI_COMBINER_CONTIGUOUS: return repeated(part, numbers[0], extent);
    case MPI_COMBINER_VECTOR:
      return repeated(repeated(part, numbers[1], extent), numbers[0], numbers[2] * extent);
    case MPI_COMBINER_HVECTOR:
      return repeated(repeated(part, numbers[1], extent), numbers[0], numbers[2]);
    case MPI_COMBINER_SUBARRAY:
      return map_of_array(subarray_dimensions(numbers), numbers.back(), std::move(part), extent);
    case MPI_COMBINER_DARRAY:
      return map_of_array(darray_dimensions(numbers), numbers.back(), std::move(part), extent);
    default: break;
  }
  // The four indexed kinds: a count, one length or so many, and the displacements.
  const bool one_length =
      combiner == MPI_COMBINER_INDEXED_BLOCK || combiner == MPI_COMBINER_HINDEXED_BLOCK;
  const bool in_bytes =
      combiner == MPI_COMBINER_HINDEXED || combiner == MPI_COMBINER_HINDEXED_BLOCK;
  const auto displacements = std::span(numbers).last(numbers[0]);
  TypeMap map;
  for (size_t i = 0; i < displacements.size(); ++i) {
    repeat(map, part, displacements[i] * (in_bytes ? 1 : extent), numbers[one_length ? 1 : 1 + i],
           extent);
  }
  return map;
}

}  // namespace sluice::mpi
