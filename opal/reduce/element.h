// The elements that an accumulate works on, and the ways of combining two.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

namespace sluice {

#if defined(__x86_64__)
using Quad = __float128;
#else
using Quad = long double;
#endif

enum class Element : uint8_t {
  kInt8,
  kUint8,
  kInt16,
  kUint16,
  kInt32,
  kUint32,
  kInt64,
  kUint64,
  kInt128,
  kFloat,
  kDouble,
  kLongDouble,
  kQuad,
  kComplexFloat,
  kComplexDouble,
  kComplexLongDouble,
  kComplexQuad,
  kFloatInt,
  kIntInt,
  kFloatFloat,
  kDoubleDouble,
  kShortInt,  // this pair and those after it have padding
  kDoubleInt,
  kLongInt,
  kLongDoubleInt,
};
inline constexpr size_t kElements = static_cast<size_t>(Element::kLongDoubleInt) + 1;

enum class Op : uint8_t {
  kSum,
  kProduct,
  kMax,
  kMin,
  kLogicalAnd,
  kLogicalOr,
  kLogicalXor,
  kBitAnd,
  kBitOr,
  kBitXor,
  kMaxLocation,
  kMinLocation,
  kReplace,
  kNone,
};
inline constexpr size_t kOps = static_cast<size_t>(Op::kNone) + 1;

constexpr bool is_integer(Element element) { return element <= Element::kInt128; }
constexpr bool is_padded(Element element) { return element >= Element::kShortInt; }

// An element's bytes without padding, as it travels.
constexpr uint32_t packed_bytes(Element element) {
  constexpr std::array<uint8_t, kElements> kBytes{1, 1,  2,  2,  4, 4, 8, 8,  16, 4,  8,  16, 16,
                                                  8, 16, 32, 32, 8, 8, 8, 16, 6,  12, 12, 20};
  return kBytes[static_cast<size_t>(element)];
}
inline constexpr uint32_t kLargestElement = 32;
static_assert(sizeof(long) == 8 && sizeof(long double) == 16);

// From an element's first byte in memory to its last. Only short-int has padding inside.
constexpr uint32_t footprint(Element element) {
  return element == Element::kShortInt ? 8 : packed_bytes(element);
}

}  // namespace sluice
