// Element types, their bytes in memory, and the reductions on them.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <type_traits>

namespace model {

// clang-format off
enum class Element : std::uint8_t {
  kInt8, kUint8, kInt16, kUint16, kInt32, kUint32, kInt64, kUint64, kByte, kBool,
  kFloat, kDouble, kLongDouble, kComplexDouble, kShortInt, kTwoInt, kDoubleInt,
};

enum class Op : std::uint8_t {
  kSum, kProd, kMax, kMin, kLand, kLor, kLxor, kBand, kBor, kBxor, kMaxloc, kMinloc,
  kReplace, kNoOp,
};
// clang-format on

enum class Family : std::uint8_t { kSigned, kUnsigned, kByte, kBool, kReal, kComplex, kPair };

// Floating-point elements only ever hold small integers, so every order of a sum is exact.
struct Value {
  std::int64_t first = 0;
  std::int64_t second = 0;  // the imaginary part, or a pair's index
  bool operator==(const Value&) const = default;
};

struct Traits {
  const char* name;
  Family family;
  int extent;
  int first_bytes, second_offset, second_bytes;
  void (*store)(std::byte*, Value);  // leaves a pair's padding alone
  Value (*load)(const std::byte*);
};

template <class T>
void store_part(std::byte* at, std::int64_t number) {
  const T part = static_cast<T>(number);
  std::memcpy(at, &part, sizeof part);
}

template <class T>
std::int64_t load_part(const std::byte* at) {
  T part;
  std::memcpy(&part, at, sizeof part);
  if constexpr (std::is_floating_point_v<T>) {
    const bool whole = part > -1e15 && part < 1e15 && part == static_cast<std::int64_t>(part);
    if (!whole) return INT64_MIN;  // which no program predicts
  }
  return static_cast<std::int64_t>(part);
}

template <class T>
constexpr Traits scalar(const char* name, Family family) {
  return {name,
          family,
          sizeof(T),
          sizeof(T),
          0,
          0,
          [](std::byte* at, Value v) { store_part<T>(at, v.first); },
          [](const std::byte* at) {
            return Value{load_part<T>(at), 0};
          }};
}

template <class First, class Second>
constexpr Traits compound(const char* name, Family family) {
  struct Both {
    First first;
    Second second;
  };
  return {name,
          family,
          sizeof(Both),
          sizeof(First),
          offsetof(Both, second),
          sizeof(Second),
          [](std::byte* at, Value v) {
            store_part<First>(at, v.first);
            store_part<Second>(at + offsetof(Both, second), v.second);
          },
          [](const std::byte* at) {
            return Value{load_part<First>(at), load_part<Second>(at + offsetof(Both, second))};
          }};
}

// In the order of Element.
inline constexpr std::array kTraits = {
    scalar<std::int8_t>("int8", Family::kSigned),
    scalar<std::uint8_t>("uint8", Family::kUnsigned),
    scalar<std::int16_t>("int16", Family::kSigned),
    scalar<std::uint16_t>("uint16", Family::kUnsigned),
    scalar<std::int32_t>("int32", Family::kSigned),
    scalar<std::uint32_t>("uint32", Family::kUnsigned),
    scalar<std::int64_t>("int64", Family::kSigned),
    scalar<std::uint64_t>("uint64", Family::kUnsigned),
    scalar<std::uint8_t>("byte", Family::kByte),
    scalar<std::uint8_t>("bool", Family::kBool),
    scalar<float>("float", Family::kReal),
    scalar<double>("double", Family::kReal),
    scalar<long double>("long double", Family::kReal),
    compound<double, double>("double complex", Family::kComplex),
    compound<short, int>("short-int pair", Family::kPair),
    compound<int, int>("int-int pair", Family::kPair),
    compound<double, int>("double-int pair", Family::kPair),
};

inline const Traits& traits(Element element) { return kTraits[static_cast<int>(element)]; }

inline bool is_integer(Element element) { return traits(element).family <= Family::kUnsigned; }

// What the element holds after `value` is stored in it: integers wrap.
inline Value narrowed(const Traits& type, Value value) {
  std::array<std::byte, 32> cell;
  type.store(cell.data(), value);
  return type.load(cell.data());
}

// Restores the fill where an element's value lies, so that only writes to padding remain.
inline void blank(const Traits& type, std::byte* at, std::byte fill) {
  std::fill_n(at, type.first_bytes, fill);
  std::fill_n(at + type.second_offset, type.second_bytes, fill);
}

inline Value reduce(const Traits& type, Op op, Value held, Value given) {
  const auto a = static_cast<std::uint64_t>(held.first);
  const auto b = static_cast<std::uint64_t>(given.first);
  const auto ai = static_cast<std::uint64_t>(held.second);
  const auto bi = static_cast<std::uint64_t>(given.second);
  const bool held_is_less = type.family == Family::kUnsigned ? a < b : held.first < given.first;
  const auto result = [&type](std::uint64_t first, std::uint64_t second = 0) {
    return narrowed(type, {static_cast<std::int64_t>(first), static_cast<std::int64_t>(second)});
  };
  const Value lower_index = held.second < given.second ? held : given;
  switch (op) {
    case Op::kSum: return result(a + b, ai + bi);
    case Op::kProd: return result(a * b - ai * bi, a * bi + ai * b);
    case Op::kMax: return held_is_less ? given : held;
    case Op::kMin: return held_is_less ? held : given;
    case Op::kLand: return result(a != 0 && b != 0);
    case Op::kLor: return result(a != 0 || b != 0);
    case Op::kLxor: return result((a != 0) != (b != 0));
    case Op::kBand: return result(a & b);
    case Op::kBor: return result(a | b);
    case Op::kBxor: return result(a ^ b);
    case Op::kMaxloc: return a == b ? lower_index : held_is_less ? given : held;
    case Op::kMinloc: return a == b ? lower_index : held_is_less ? held : given;
    case Op::kReplace: return given;
    case Op::kNoOp: break;
  }
  return held;
}

}  // namespace model
