// Every kernel, on every vector unit of this CPU, against arithmetic of the test's own.
#include <functional>

#include "opal/reduce/op_kind.h"
#include "test/unit/support.h"

namespace sluice {
namespace {

// Reads and writes one member of an element as the widest type of its kind.
template <class Wide>
struct Member {
  Wide (*read)(const std::byte*);
  void (*write)(std::byte*, Wide);
  size_t bytes;

  template <class T>
  static Member of() {
    return {[](const std::byte* at) { return static_cast<Wide>(load<T>(at)); },
            [](std::byte* at, Wide value) { store(at, static_cast<T>(value)); }, sizeof(T)};
  }
};
using Integer = Member<__int128_t>;
using Real = Member<Quad>;

struct Model {
  Element element;
  std::vector<Op> ops;
  std::function<void(Op, std::byte* cell, const std::byte* operand)> combine;
  // Writes a value at `first`, and any second member at `second`.
  std::function<void(Dice&, std::byte* first, std::byte* second)> draw;
  size_t packed_second = 0;
  size_t second = 0;
  std::function<void(std::byte*)> tidy = [](std::byte*) {};  // clears bytes without meaning
};

void tidy_x87(const Real& member, std::byte* at) {
  if (std::numeric_limits<long double>::digits == 64 &&
      member.read == Real::of<long double>().read) {
    std::fill(at + 10, at + 16, std::byte{});
  }
}

__int128_t combine_integers(Op op, __int128_t a, __int128_t b) {
  switch (op) {
    case Op::kSum: return static_cast<__int128_t>(static_cast<__uint128_t>(a) + b);
    case Op::kProduct: return static_cast<__int128_t>(static_cast<__uint128_t>(a) * b);
    case Op::kMax: return std::max(a, b);
    case Op::kMin: return std::min(a, b);
    case Op::kLogicalAnd: return a && b;
    case Op::kLogicalOr: return a || b;
    case Op::kLogicalXor: return !a != !b;
    case Op::kBitAnd: return a & b;
    case Op::kBitOr: return a | b;
    default: return a ^ b;
  }
}

Model integer(Element element, Integer type) {
  using enum Op;
  return {
      element,
      {kSum, kProduct, kMax, kMin, kLogicalAnd, kLogicalOr, kLogicalXor, kBitAnd, kBitOr, kBitXor},
      [=](Op op, std::byte* cell, const std::byte* operand) {
        type.write(cell, combine_integers(op, type.read(cell), type.read(operand)));
      },
      [=](Dice& dice, std::byte* at, std::byte*) {
        if (dice.between(0, 2) == 0) type.write(at, 0);  // the rest keep their random bytes
      }};
}

// Eighths that are small enough for every sum and product to be exact, and never zero.
Quad draw_real(Dice& dice) { return static_cast<Quad>(2 * dice.between(-200, 200) + 1) / 8; }

Model real(Element element, Real type) {
  return {.element = element,
          .ops = {Op::kSum, Op::kProduct, Op::kMax, Op::kMin},
          .combine =
              [=](Op op, std::byte* cell, const std::byte* operand) {
                const Quad a = type.read(cell);
                const Quad b = type.read(operand);
                const std::array results{a + b, a * b, std::max(a, b), std::min(a, b)};
                type.write(cell, results[static_cast<size_t>(op)]);
              },
          .draw = [=](Dice& dice, std::byte* at, std::byte*) { type.write(at, draw_real(dice)); },
          .tidy = [=](std::byte* at) { tidy_x87(type, at); }};
}

Model complex(Element element, Real part) {
  return {element,
          {Op::kSum, Op::kProduct},
          [=](Op op, std::byte* cell, const std::byte* operand) {
            const Quad a = part.read(cell), b = part.read(cell + part.bytes);
            const Quad c = part.read(operand), d = part.read(operand + part.bytes);
            part.write(cell, op == Op::kSum ? a + c : a * c - b * d);
            part.write(cell + part.bytes, op == Op::kSum ? b + d : a * d + b * c);
          },
          [=](Dice& dice, std::byte* first, std::byte* second) {
            for (std::byte* at : {first, second}) part.write(at, draw_real(dice));
          },
          part.bytes,
          part.bytes,
          [=](std::byte* at) {
            for (const size_t offset : {size_t{0}, part.bytes}) tidy_x87(part, at + offset);
          }};
}

// Few values, so that ties are common. The compiler says where the index lies.
template <class Value, class Index>
Model pair(Element element) {
  struct Pair {
    Value value;
    Index index;
  };
  const Real value = Real::of<Value>();
  const Real index = Real::of<Index>();
  constexpr size_t kIndexAt = offsetof(Pair, index);
  return {element,
          {Op::kMaxLocation, Op::kMinLocation},
          [=](Op op, std::byte* cell, const std::byte* operand) {
            const int sign = op == Op::kMaxLocation ? -1 : 1;
            const std::pair held{sign * value.read(cell), index.read(cell + kIndexAt)};
            const std::pair shared{sign * value.read(operand), index.read(operand + value.bytes)};
            if (op != Op::kReplace && held <= shared) return;
            value.write(cell, value.read(operand));
            index.write(cell + kIndexAt, shared.second);
          },
          [=](Dice& dice, std::byte* first, std::byte* second) {
            value.write(first, static_cast<Quad>(dice.between(-1, 1)));
            index.write(second, static_cast<Quad>(dice.between(-3, 3)));
          },
          sizeof(Value),
          kIndexAt,
          [=](std::byte* at) { tidy_x87(value, at); }};
}

std::vector<Model> models() {
  using enum Element;
  return {integer(kInt8, Integer::of<int8_t>()),
          integer(kUint8, Integer::of<uint8_t>()),
          integer(kInt16, Integer::of<int16_t>()),
          integer(kUint16, Integer::of<uint16_t>()),
          integer(kInt32, Integer::of<int32_t>()),
          integer(kUint32, Integer::of<uint32_t>()),
          integer(kInt64, Integer::of<int64_t>()),
          integer(kUint64, Integer::of<uint64_t>()),
          integer(kInt128, Integer::of<__int128_t>()),
          real(kFloat, Real::of<float>()),
          real(kDouble, Real::of<double>()),
          real(kLongDouble, Real::of<long double>()),
          real(kQuad, Real::of<Quad>()),
          complex(kComplexFloat, Real::of<float>()),
          complex(kComplexDouble, Real::of<double>()),
          complex(kComplexLongDouble, Real::of<long double>()),
          complex(kComplexQuad, Real::of<Quad>()),
          pair<float, int>(kFloatInt),
          pair<int, int>(kIntInt),
          pair<float, float>(kFloatFloat),
          pair<double, double>(kDoubleDouble),
          pair<short, int>(kShortInt),
          pair<double, int>(kDoubleInt),
          pair<long, int>(kLongInt),
          pair<long double, int>(kLongDoubleInt)};
}

// Compares all bytes, so padding, gaps and both local peers of the run count too.
bool agrees(const Model& model, Op op, Dice& dice, size_t count, ptrdiff_t stride,
            const std::function<void(std::byte*, const std::byte*)>& kernel) {
  const size_t size = packed_bytes(model.element);
  const size_t method = count * std::abs(stride);
  const size_t first = dice.between(1, 64) + (stride < 0 ? method : 0);
  const size_t shift = dice.between(0, 7);
  Memory cells = dice.bytes(method + 128);
  Memory operands = dice.bytes(shift + count * size);
  const auto cell = [=](Memory& memory, size_t i) { return &memory[first + i * stride]; };
  const auto operand = [&](size_t i) { return operands.data() + shift + i * size; };
  for (size_t i = 0; i < count; ++i) {
    model.draw(dice, cell(cells, i), cell(cells, i) + model.second);
    model.draw(dice, operand(i), operand(i) + model.packed_second);
  }
  Memory expected = cells;
  kernel(cell(cells, 0), operand(0));
  for (size_t i = 0; i < count; ++i) {
    if (op == Op::kReplace && !is_padded(model.element)) {
      std::copy_n(operand(i), size, cell(expected, i));
    } else if (op != Op::kNone) {
      model.combine(op, cell(expected, i), operand(i));
    }
    model.tidy(cell(cells, i));
    model.tidy(cell(expected, i));
  }
  return std::memcmp(cells.data(), expected.data(), cells.size()) == 0;
}

void check(const Model& model, Op op, const Kernels& kernels, Dice& dice) {
  constexpr size_t kLongest = 272;  // four of the widest vectors, and a tail
  const ptrdiff_t size = packed_bytes(model.element);
  for (size_t length = 1; length <= kLongest / size; ++length) {
    const size_t count = is_padded(model.element) ? 1 : length;
    for (const Kernel kernel : {kernels.narrow, kernels.wide}) {
      ASSERT_TRUE(
          agrees(model, op, dice, count, size,
                 [=](auto* cells, auto* operands) { kernel(cells, operands, count * size); }))
          << count << " elements";
    }
  }
  // Long runs begin with a head that aligns the cells. A sum then depends on where its operands
  // lie.
  for (int round = 0; round < (op == Op::kSum ? 64 : 1); ++round) {
    const size_t many = is_padded(model.element) ? 1 : 2048 / size + dice.between(0, 70);
    ASSERT_TRUE(
        agrees(model, op, dice, many, size,
               [&](auto* cells, auto* operands) { kernels.wide(cells, operands, many * size); }))
        << many << " elements";
  }
  if (!kernels.strided) return;
  for (const ptrdiff_t stride : {size, size + 3, -2 * size}) {
    ASSERT_TRUE(
        agrees(model, op, dice, 9, stride,
               [&](auto* cells, auto* operands) { kernels.strided(cells, operands, 9, stride); }))
        << "stride " << stride;
  }
}

TEST(Kernels, AgreeWithScalarArithmeticAtEveryLength) {
  Dice dice;
  ASSERT_EQ(models().size(), kElements);
  for (int unit = 0; unit <= static_cast<int>(widest_vector_unit()); ++unit) {
    const KernelTable table = make_kernel_table(static_cast<VectorUnit>(unit));
    for (const Model& model : models()) {
      for (size_t number = 0; number < kOps; ++number) {
        const auto op = static_cast<Op>(number);
        const auto element = static_cast<size_t>(model.element);
        SCOPED_TRACE(text("unit ", unit, ", element ", element, ", op ", number));
        const Kernels& kernels = table[element][number];
        const bool defined = op >= Op::kReplace || std::ranges::count(model.ops, op) > 0;
        ASSERT_EQ(kernels.narrow != nullptr, defined);
        if (defined) check(model, op, kernels, dice);
      }
    }
  }
}

TEST(OpKind, CompareAndSwapNeedsEveryByteToMatch) {
  Dice dice;
  for (const size_t size : {1, 2, 4, 8, 16}) {
    for (size_t differing = 0; differing <= size; ++differing) {
      const Memory before = dice.bytes(size);
      const Memory shared = dice.bytes(size);
      Memory operands = shared;
      operands.insert(operands.end(), before.begin(), before.end());
      if (differing < size) operands[size + differing] ^= std::byte{0x80};
      Memory cell = before;
      Memory result(size);
      apply({Action::kCompareSwap}, cell.data(), operands.data(), result.data(), size);
      EXPECT_EQ(result, before);
      EXPECT_EQ(cell, differing < size ? before : shared);
    }
  }
}

}  // namespace
}  // namespace sluice
