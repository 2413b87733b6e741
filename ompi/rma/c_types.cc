// Datatypes, from C.
#include "ompi/rma/c_handles.h"

using namespace sluice;
using namespace sluice::rma;

namespace {

Layout flatten(const sluice_type_map& map) {
  Layout layout(map.extent);
  for (size_t i = 0; i < map.steps; ++i) {
    const sluice_step step = map.step(map.context, i);
    if (step.what == sluice_step::SLUICE_RUN) {
      layout.add({step.offset, step.block, step.count, step.stride});
    } else if (step.what == sluice_step::SLUICE_LOOP) {
      layout.begin_loop(step.count, step.stride);
    } else {
      layout.end_loop();
    }
  }
  return layout;
}

std::pair<Family, std::vector<Element>> candidates(sluice_kind kind) {
  using enum Element;
  const std::vector with_sign{kInt8, kInt16, kInt32, kInt64, kInt128};
  const std::vector without_sign{kUint8, kUint16, kUint32, kUint64};
  switch (kind) {
    case SLUICE_SIGNED: return {Family::kCInteger, with_sign};
    case SLUICE_UNSIGNED: return {Family::kCInteger, without_sign};
    case SLUICE_FORTRAN_INTEGER: return {Family::kFortranInteger, with_sign};
    case SLUICE_REAL: return {Family::kFloating, {kFloat, kDouble, kLongDouble}};
    case SLUICE_FORTRAN_REAL: return {Family::kFloating, {kFloat, kDouble, kQuad}};
    case SLUICE_COMPLEX:
      return {Family::kComplex, {kComplexFloat, kComplexDouble, kComplexLongDouble}};
    case SLUICE_FORTRAN_COMPLEX:
      return {Family::kComplex, {kComplexFloat, kComplexDouble, kComplexQuad}};
    case SLUICE_LOGICAL: return {Family::kLogical, without_sign};
    case SLUICE_BYTE: return {Family::kByte, without_sign};
    case SLUICE_REAL_INT_PAIR: return {Family::kPair, {kFloatInt, kDoubleInt, kLongDoubleInt}};
    case SLUICE_INTEGER_INT_PAIR: return {Family::kPair, {kShortInt, kIntInt, kLongInt}};
    case SLUICE_REAL_PAIR: return {Family::kPair, {kFloatFloat, kDoubleDouble}};
    case SLUICE_OPAQUE: break;
  }
  return {Family::kOther, {kUint8, kUint16, kUint32, kUint64, kInt128, kComplexQuad}};
}

std::optional<Basic> classify(sluice_kind kind, uint64_t bytes, const char* name) {
  for (const sluice_kind tried : {kind, SLUICE_OPAQUE}) {
    const auto [family, elements] = candidates(tried);
    for (const Element element : elements) {
      if (packed_bytes(element) == bytes) return Basic{element, family, name};
    }
  }
  return {};
}

}  // namespace

sluice_type* sluice_predefined_type(const sluice_type_map* map, sluice_kind kind,
                                    const char* name) {
  try {
    Layout layout = flatten(*map);
    const auto basic = classify(kind, layout.bytes(), name);
    return new sluice_type(std::move(layout), basic, true);
  } catch (const std::exception&) {
    return nullptr;
  }
}

int sluice_derived_type(sluice_window* window, const char* call, const sluice_type_map* map,
                        const sluice_type* basic, sluice_type** type) {
  return serve(call, window, [=] {
    *type = new sluice_type(flatten(*map), basic ? basic->basic : std::nullopt, false);
  });
}

void sluice_free_type(sluice_type* type) { delete type; }
