// One put, get or atomic, in its general form.
#pragma once

#include "opal/memory/layout.h"
#include "opal/reduce/op_kind.h"

namespace sluice {

// The sides that the operation uses hold the same number of bytes, and not zero. The front end has
// checked the epoch, and the range unless the window is dynamic.
struct Operation {
  OpKind kind{};
  uint64_t offset = 0;  // in the target's window, in bytes
  uint64_t bytes = 0;
  const std::byte* operands = nullptr;
  std::byte* results = nullptr;
  // A side without a layout is contiguous. A padded pair's target side always has one.
  Shape target_shape{};
  Shape operand_shape{};
  Shape result_shape{};
  Rank rank = 0;  // needed only where the target is routed

  bool contiguous() const {
    return !target_shape.layout && !operand_shape.layout && !result_shape.layout;
  }
  // The one buffer of a contiguous put, get or plain accumulate. Only a get's may be written.
  std::span<std::byte> local() const {
    return {kind.fetches() ? results : const_cast<std::byte*>(operands), bytes};
  }
};

}  // namespace sluice
