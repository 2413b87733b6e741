#include "opal/engine/pieces.h"

namespace sluice {
namespace {

Cursor walk(Shape shape, uint64_t bytes) { return shape.layout ? Cursor(shape) : Cursor(bytes); }

}  // namespace

Pieces::Pieces(const Operation& operation)
    : operation_(operation),
      left_(operation.bytes),
      element_bytes_(packed_bytes(operation.kind.element)),
      one_at_a_time_(is_padded(operation.kind.element) ||
                     (operation.target_shape.layout &&
                      operation.target_shape.layout->granule() % element_bytes_ != 0)),
      target_(walk(operation.target_shape, left_)),
      operands_(walk(operation.operand_shape, operation.kind.operand_bytes(left_))),
      results_(walk(operation.result_shape, left_)) {}

Run Pieces::next(uint64_t most) {
  Run run{target_.peek().offset, element_bytes_};
  if (one_at_a_time_) {
    target_.skip(element_bytes_);
  } else {
    run = target_.take(most < left_ ? most / element_bytes_ * element_bytes_ : left_);
  }
  run.offset = static_cast<int64_t>(operation_.offset + run.offset);
  left_ -= run.bytes();
  return run;
}

void Pieces::gather_operands(std::byte* packed, uint64_t bytes) {
  operands_.gather(operation_.operands, packed, operation_.kind.operand_bytes(bytes));
}

Bytes Pieces::skip_operands(uint64_t bytes) {
  const Bytes skipped{displaced(operation_.operands, operands_.peek().offset), bytes};
  operands_.skip(bytes);
  return skipped;
}

}  // namespace sluice
