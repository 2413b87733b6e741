// Cuts an operation into runs of the target, each of whole elements, and keeps the origin's two
// buffers in step.
#pragma once

#include "opal/engine/operation.h"
#include "opal/memory/cursor.h"

namespace sluice {

class Pieces {
 public:
  explicit Pieces(const Operation& operation);

  uint64_t left() const { return left_; }
  uint32_t element_bytes() const { return element_bytes_; }

  // At most `most` bytes, which must allow one element. The offset is the window's.
  Run next(uint64_t most);

  // Each of these is called once for a piece, if the operation has that side.
  void gather_operands(std::byte* packed, uint64_t bytes);
  Bytes skip_operands(uint64_t bytes);  // instead, if they have no layout
  Cursor& results() { return results_; }

 private:
  const Operation& operation_;
  uint64_t left_;
  uint32_t element_bytes_;
  bool one_at_a_time_;  // the layout's blocks do not end where elements do
  Cursor target_;
  Cursor operands_;
  Cursor results_;
};

}  // namespace sluice
