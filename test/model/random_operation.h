// Random values, layouts and single operations.
#pragma once

#include <algorithm>
#include <vector>

#include "program.h"
#include "random.h"

namespace model {

// Every op that this returns is commutative and associative.
inline Op random_reduction(Random& random, const Traits& type) {
  const auto between = [&](Op low, Op high) {
    return static_cast<Op>(random.between(static_cast<int>(low), static_cast<int>(high)));
  };
  switch (type.family) {
    case Family::kSigned:
    case Family::kUnsigned: return random.one_in(2) ? Op::kSum : between(Op::kSum, Op::kBxor);
    case Family::kByte: return between(Op::kBand, Op::kBxor);
    case Family::kBool: return between(Op::kLand, Op::kLxor);
    case Family::kReal: return between(Op::kSum, Op::kMin);
    case Family::kComplex: return between(Op::kSum, Op::kProd);
    case Family::kPair: break;
  }
  return between(Op::kMaxloc, Op::kMinloc);
}

inline Value random_value(Random& random, const Traits& type, Op op) {
  const Family family = type.family;
  if (family == Family::kBool) return {random.below(2), 0};
  if (family == Family::kPair) return {random.between(-3, 3), random.below(1000)};
  if (family == Family::kReal || family == Family::kComplex) {
    const bool complex = family == Family::kComplex;
    if (op != Op::kProd) return {random.between(-99, 99), complex ? random.between(-99, 99) : 0};
    const int sign = random.among({-1, 1});  // factors of size one keep products exact
    return complex && random.one_in(2) ? Value{0, sign} : Value{sign, 0};
  }
  if (op >= Op::kLand && op <= Op::kLxor && random.one_in(2)) return {};
  const std::uint64_t odd = op == Op::kProd;  // even factors would soon leave only zeros
  return narrowed(type, {static_cast<std::int64_t>(random.bits() | odd), 0});
}

inline std::vector<Value> random_values(Random& random, const Traits& type, Op op, int count) {
  std::vector<Value> values(count);
  for (Value& value : values) value = random_value(random, type, op);
  return values;
}

inline int random_divisor(Random& random, int number) {
  int divisor = random.size_up_to(std::min(number, 16));
  while (number % divisor != 0) divisor--;
  return random.one_in(2) ? divisor : number / divisor;
}

// A derived layout of `elements` distinct cells among the first `room`.
inline Layout random_derived_layout(Random& random, Element element, int elements, int room) {
  const std::ptrdiff_t step = traits(element).extent;
  Layout layout;
  layout.count = random.one_in(2) ? 1 : random_divisor(random, elements);
  int unplaced = elements / layout.count;
  int slack = room / layout.count - unplaced;
  const auto take_gap = [&](int times) {
    const int gap = random.between(0, std::min(3, slack / times));
    slack -= gap * times;
    return gap;
  };
  std::ptrdiff_t cell = 0;
  for (int runs = random.size_up_to(12); unplaced > 0; runs--) {
    const int size = runs == 1 ? unplaced : random.between(1, (unplaced + 1) / 2);
    const int blocks = random_divisor(random, size);
    const int length = size / blocks;
    const std::ptrdiff_t stride = length + take_gap(blocks);
    if (random.one_in(4))
      layout.runs.push_back(
          {(cell + (blocks - 1) * stride) * step, blocks, length, -stride * step});
    else
      layout.runs.push_back({cell * step, blocks, length, stride * step});
    cell += blocks * stride + take_gap(1);
    unplaced -= size;
  }
  if (random.one_in(2)) random.shuffle(layout.runs);
  layout.extent = cell * step;
  return layout;
}

inline Layout random_layout(Random& random, Element element, int elements, int room) {
  if (elements == 0 || !random.one_in(3)) return {elements, 0, {}};
  return random_derived_layout(random, element, elements, room);
}

inline void shift(Layout& layout, Element element, std::ptrdiff_t bytes) {
  if (bytes != 0 && layout.runs.empty())
    layout = {1, layout.count * traits(element).extent, {{0, 1, layout.count, 0}}};
  for (Run& run : layout.runs) run.offset += bytes;
}

inline Layout random_buffer_layout(Random& random, Element element, int elements) {
  Layout layout = random_layout(random, element, elements, 3 * elements);
  if (!layout.runs.empty()) shift(layout, element, random.between(-4, 4) * traits(element).extent);
  return layout;
}

// Consecutive cells of one zone.
struct Cells {
  int target = 0;
  int zone = 0;
  int first = 0;
  int count = 0;
};

// An operation on `elements` of `cells`. When that is all of them, `in_order` visits them in order.
inline Operation random_operation(Random& random, const Program& program, Call call, Op op,
                                  Cells cells, int elements, bool in_order = false) {
  const RankProgram& target = program.ranks[cells.target];
  const Zone& zone = target.zones[cells.zone];
  const bool single = call == Call::kFetchAndOp || call == Call::kCompareAndSwap;
  Operation operation;
  operation.call = call;
  operation.op = op;
  operation.element = zone.element;
  operation.target = cells.target;
  operation.zone = cells.zone;

  const int skipped = elements == 0 ? 0 : random.between(0, cells.count - elements);
  const Layout plain{elements, 0, {}};
  Layout& layout = operation.target_layout;
  layout = single || in_order
               ? plain
               : random_layout(random, zone.element, elements, cells.count - skipped);
  const std::ptrdiff_t start = zone.offset_of(cells.first + skipped);
  const int aside = layout.runs.empty() ? 0 : random.among({0, 0, -16, 16});
  operation.displacement = (start + aside) / target.displacement_unit;
  shift(layout, zone.element, start - operation.displacement * target.displacement_unit);

  const auto buffer_layout = [&] {
    return single ? plain : random_buffer_layout(random, zone.element, elements);
  };
  if (operation.fetches()) operation.result_layout = buffer_layout();
  if (op != Op::kNoOp) {
    operation.origin_layout = buffer_layout();
    operation.operands = random_values(random, traits(zone.element), op, elements);
  }
  // The single-element calls take no derived type, so they cannot reach between two units.
  if (single && !layout.runs.empty()) operation.call = Call::kGetAccumulate;
  return operation;
}

}  // namespace model
