// What an operation does to a block of cells. The owner and on-host peers share this code.
#pragma once

#include "opal/base/values.h"
#include "opal/reduce/kernels.h"

namespace sluice {

enum class Action : uint8_t { kPut, kGet, kAccumulate, kFetchAccumulate, kCompareSwap };

constexpr bool is_atomic(Action action) { return action >= Action::kAccumulate; }

struct OpKind {
  Action action;
  Element element = Element::kUint8;
  Op op = Op::kNone;

  [[gnu::always_inline]] constexpr bool atomic() const { return is_atomic(action); }
  [[gnu::always_inline]] constexpr bool fetches() const {
    return action != Action::kPut && action != Action::kAccumulate;
  }
  // Whether it reads the origin's buffer.
  [[gnu::always_inline]] constexpr bool has_operand() const {
    if (action == Action::kPut || action == Action::kCompareSwap) return true;
    return action != Action::kGet && op != Op::kNone;
  }
  // Compare-and-swap carries the new value, then the expected one.
  [[gnu::always_inline]] constexpr uint64_t operand_bytes(uint64_t bytes) const {
    return action == Action::kCompareSwap ? 2 * bytes : has_operand() ? bytes : 0;
  }
};

[[gnu::always_inline]] inline bool same_bytes(const std::byte* a, const std::byte* b,
                                              size_t bytes) {
  if (bytes == 4) return load<uint32_t>(a) == load<uint32_t>(b);
  if (bytes == 8) return load<uint64_t>(a) == load<uint64_t>(b);
  return std::memcmp(a, b, bytes) == 0;
}

[[gnu::always_inline]] inline void read_cells(Element element, std::byte* result,
                                              const std::byte* cells, size_t bytes) {
  if (element == Element::kShortInt) [[unlikely]] {
    std::memcpy(result, cells, sizeof(short));
    std::memcpy(result + sizeof(short), cells + sizeof(int), sizeof(int));
  } else {
    copy_bytes(result, cells, bytes);
  }
}

inline Kernel kernel_for(OpKind kind, size_t bytes) {
  const bool reduces =
      kind.action == Action::kAccumulate || kind.action == Action::kFetchAccumulate;
  return reduces ? kernels_for(kind.element, kind.op).for_run(bytes) : nullptr;
}

// The caller holds the target's atomicity lock if the operation is atomic. Only compare-and-swap,
// whose operands are always a copy, lets `result` be the caller's operand buffer.
[[gnu::always_inline]] inline void apply(OpKind kind, Kernel kernel, std::byte* cells,
                                         const std::byte* operands, std::byte* result,
                                         size_t bytes) {
  switch (kind.action) {
    case Action::kPut: copy_bytes(cells, operands, bytes); break;
    case Action::kGet: copy_bytes(result, cells, bytes); break;
    case Action::kFetchAccumulate: read_cells(kind.element, result, cells, bytes); [[fallthrough]];
    case Action::kAccumulate: kernel(cells, operands, bytes); break;
    case Action::kCompareSwap:
      copy_bytes(result, cells, bytes);
      if (same_bytes(cells, operands + bytes, bytes)) copy_bytes(cells, operands, bytes);
      break;
  }
}

[[gnu::always_inline]] inline void apply(OpKind kind, std::byte* cells, const std::byte* operands,
                                         std::byte* result, size_t bytes) {
  apply(kind, kernel_for(kind, bytes), cells, operands, result, bytes);
}

}  // namespace sluice
