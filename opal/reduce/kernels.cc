#include "opal/reduce/kernels.h"

#include <type_traits>
#include "opal/base/values.h"

namespace sluice {
namespace {

template <class T>
struct Complex {
  T real, imaginary;

  Complex operator+(Complex other) const {
    return {real + other.real, imaginary + other.imaginary};
  }
  Complex operator*(Complex other) const {
    return {real * other.real - imaginary * other.imaginary,
            real * other.imaginary + imaginary * other.real};
  }
};

template <class T, Op kOp>
[[gnu::always_inline]] inline T combine(T cell, T operand) {
  // Narrow integers would be promoted to int, whose overflow is undefined.
  using Wide = std::conditional_t<sizeof(T) < sizeof(unsigned), unsigned, T>;
  if constexpr (kOp == Op::kSum) return static_cast<T>(cell + operand);
  if constexpr (kOp == Op::kProduct) return static_cast<T>(Wide(cell) * Wide(operand));
  if constexpr (kOp == Op::kMax) return operand > cell ? operand : cell;
  if constexpr (kOp == Op::kMin) return operand < cell ? operand : cell;
  if constexpr (kOp == Op::kLogicalAnd) return (cell != 0) & (operand != 0);
  if constexpr (kOp == Op::kLogicalOr) return (cell != 0) | (operand != 0);
  if constexpr (kOp == Op::kLogicalXor) return (cell != 0) ^ (operand != 0);
  if constexpr (kOp == Op::kBitAnd) return cell & operand;
  if constexpr (kOp == Op::kBitOr) return cell | operand;
  if constexpr (kOp == Op::kBitXor) return cell ^ operand;
}

template <class T, Op kOp>
[[gnu::always_inline]] inline void combine_at(std::byte* cell, const std::byte* operand) {
  store(cell, combine<T, kOp>(load<T>(cell), load<T>(operand)));
}

template <class T, Op kOp>
void narrow(std::byte* cells, const std::byte* operands, size_t bytes) {
  size_t at = 0;
  // Sums are most of all accumulates, and every CPU has vectors of 16 bytes.
  if constexpr (kOp == Op::kSum && std::is_arithmetic_v<T> && sizeof(T) <= 8) {
    typedef T Vector __attribute__((vector_size(16)));
    for (; at + sizeof(Vector) <= bytes; at += sizeof(Vector)) {
      store(cells + at, load<Vector>(cells + at) + load<Vector>(operands + at));
    }
  }
  for (; at < bytes; at += sizeof(T)) {
    combine_at<T, kOp>(cells + at, operands + at);
    asm("" : "+r"(at));  // keeps the loop scalar: a vector prologue costs more than a short run
  }
}

template <class T, Op kOp>
void strided(std::byte* cells, const std::byte* operands, size_t count, ptrdiff_t stride) {
  for (; count > 0; --count, operands += sizeof(T), cells = displaced(cells, stride)) {
    combine_at<T, kOp>(cells, operands);
    asm("" : "+r"(count));
  }
}

constexpr size_t kLine = 64;

size_t into_line(const std::byte* address) { return reinterpret_cast<uintptr_t>(address) % kLine; }

template <class T, Op kOp>
[[gnu::always_inline]] inline void sweep(std::byte* __restrict cells,
                                         const std::byte* __restrict operands, size_t bytes) {
  // A vector that straddles two cache lines costs two stores.
  constexpr size_t kWorthAligning = 2048;
  if (bytes >= kWorthAligning) {
    const size_t done = (kLine - into_line(cells)) % kLine / sizeof(T) * sizeof(T);
    if (done > 0) narrow<T, kOp>(cells, operands, done);
    cells += done;
    operands += done;
    bytes -= done;
  }
  for (size_t i = 0; i < bytes / sizeof(T); ++i) {
    combine_at<T, kOp>(cells + i * sizeof(T), operands + i * sizeof(T));
  }
}

template <class T, Op kOp>
void portable(std::byte* cells, const std::byte* operands, size_t bytes) {
  sweep<T, kOp>(cells, operands, bytes);
}

#if defined(__x86_64__)
template <class T, Op kOp>
[[gnu::target("avx2")]] void avx2(std::byte* cells, const std::byte* operands, size_t bytes) {
  sweep<T, kOp>(cells, operands, bytes);
}

template <class T, Op kOp>
[[gnu::target("avx512f,avx512bw,avx512dq,avx512vl")]] void avx512(std::byte* cells,
                                                                  const std::byte* operands,
                                                                  size_t bytes) {
  sweep<T, kOp>(cells, operands, bytes);
}
#endif

template <class T, Op kOp>
Kernel wide([[maybe_unused]] VectorUnit unit) {
  // Complex products stay scalar, as vectorizing would fuse their roundings on some CPUs only.
  if constexpr (std::is_class_v<T> && kOp == Op::kSum) {
    return wide<decltype(T::real), kOp>(unit);
  } else if constexpr (std::is_arithmetic_v<T> && sizeof(T) <= 8) {
#if defined(__x86_64__)
    if (unit == VectorUnit::kAvx512) return avx512<T, kOp>;
    if (unit == VectorUnit::kAvx2) return avx2<T, kOp>;
#endif
    return portable<T, kOp>;
  } else {
    return narrow<T, kOp>;
  }
}

template <class Value, class Index, Op kOp>
void pairs(std::byte* cells, const std::byte* operands, size_t bytes) {
  constexpr size_t kIndexAt = round_up(sizeof(Value), alignof(Index));
  for (size_t at = 0; at < bytes; at += sizeof(Value) + sizeof(Index)) {
    const auto held = load<Value>(cells + at);
    const auto offered = load<Value>(operands + at);
    const auto index = load<Index>(operands + at + sizeof(Value));
    const bool better = kOp == Op::kMaxLocation ? offered > held : offered < held;
    if (kOp == Op::kReplace || better ||
        (offered == held && index < load<Index>(cells + at + kIndexAt))) {
      std::memcpy(cells + at, operands + at, sizeof(Value));
      store(cells + at + kIndexAt, index);
    }
  }
}

void replace(std::byte* cells, const std::byte* operands, size_t bytes) {
  copy_bytes(cells, operands, bytes);
}

void leave(std::byte* /*cells*/, const std::byte* /*operands*/, size_t /*bytes*/) {}

class TableMaker {
 public:
  explicit TableMaker(VectorUnit unit) : unit_(unit) {
    for (size_t element = 0; element < kElements; ++element) {
      at(static_cast<Element>(element), Op::kReplace) = {replace, replace};
      at(static_cast<Element>(element), Op::kNone) = {leave, leave};
    }
  }

  // Signed integers wrap as unsigned ones do, so only their comparisons need code of their own.
  template <class Unsigned, class Ordered>
  void integer(Element element) {
    add<Ordered, Op::kMax, Op::kMin>(element);
    add<Unsigned, Op::kSum, Op::kProduct, Op::kLogicalAnd, Op::kLogicalOr, Op::kLogicalXor,
        Op::kBitAnd, Op::kBitOr, Op::kBitXor>(element);
  }

  template <class T>
  void floating(Element real, Element complex) {
    add<T, Op::kSum, Op::kProduct, Op::kMax, Op::kMin>(real);
    add<Complex<T>, Op::kSum, Op::kProduct>(complex);
  }

  template <class Value, class Index>
  void pair(Element element) {
    add_pair<Value, Index, Op::kMaxLocation, Op::kMinLocation>(element);
    if (is_padded(element)) add_pair<Value, Index, Op::kReplace>(element);
  }

  const KernelTable& table() const { return table_; }

 private:
  Kernels& at(Element element, Op op) {
    return table_[static_cast<size_t>(element)][static_cast<size_t>(op)];
  }

  template <class T, Op... kOp>
  void add(Element element) {
    ((at(element, kOp) = {narrow<T, kOp>, wide<T, kOp>(unit_), strided<T, kOp>}), ...);
  }

  template <class Value, class Index, Op... kOp>
  void add_pair(Element element) {
    ((at(element, kOp) = {pairs<Value, Index, kOp>, pairs<Value, Index, kOp>}), ...);
  }

  VectorUnit unit_;
  KernelTable table_{};
};

// The CPUs that have AVX-512 without VBMI2 (Skylake to Cooper Lake) lower their clock long after
// each use of it. That slows the network stack and the application, and memory bounds a sweep
// anyway.
VectorUnit quickest_vector_unit() {
  const VectorUnit widest = widest_vector_unit();
#if defined(__x86_64__)
  if (widest == VectorUnit::kAvx512 && !__builtin_cpu_supports("avx512vbmi2")) {
    return VectorUnit::kAvx2;
  }
#endif
  return widest;
}

}  // namespace

VectorUnit widest_vector_unit() {
#if defined(__x86_64__)
  __builtin_cpu_init();
  if (__builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512dq") &&
      __builtin_cpu_supports("avx512vl")) {
    return VectorUnit::kAvx512;
  }
  if (__builtin_cpu_supports("avx2")) return VectorUnit::kAvx2;
#endif
  return VectorUnit::kPortable;
}

KernelTable make_kernel_table(VectorUnit unit) {
  TableMaker maker(unit);
  maker.integer<uint8_t, int8_t>(Element::kInt8);
  maker.integer<uint8_t, uint8_t>(Element::kUint8);
  maker.integer<uint16_t, int16_t>(Element::kInt16);
  maker.integer<uint16_t, uint16_t>(Element::kUint16);
  maker.integer<uint32_t, int32_t>(Element::kInt32);
  maker.integer<uint32_t, uint32_t>(Element::kUint32);
  maker.integer<uint64_t, int64_t>(Element::kInt64);
  maker.integer<uint64_t, uint64_t>(Element::kUint64);
  maker.integer<__uint128_t, __int128_t>(Element::kInt128);
  maker.floating<float>(Element::kFloat, Element::kComplexFloat);
  maker.floating<double>(Element::kDouble, Element::kComplexDouble);
  maker.floating<long double>(Element::kLongDouble, Element::kComplexLongDouble);
  maker.floating<Quad>(Element::kQuad, Element::kComplexQuad);
  maker.pair<float, int>(Element::kFloatInt);
  maker.pair<int, int>(Element::kIntInt);
  maker.pair<float, float>(Element::kFloatFloat);
  maker.pair<double, double>(Element::kDoubleDouble);
  maker.pair<short, int>(Element::kShortInt);
  maker.pair<double, int>(Element::kDoubleInt);
  maker.pair<long, int>(Element::kLongInt);
  maker.pair<long double, int>(Element::kLongDoubleInt);
  return maker.table();
}

const KernelTable kKernelTable = make_kernel_table(quickest_vector_unit());

}  // namespace sluice
