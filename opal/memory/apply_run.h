// An operation on every block of a run.
#pragma once

#include "opal/memory/layout.h"
#include "opal/reduce/op_kind.h"

namespace sluice {

// Operands and results are packed. A compare-and-swap has one block.
void apply_run(OpKind kind, std::byte* base, Run run, const std::byte* operands,
               std::byte* results);

}  // namespace sluice
