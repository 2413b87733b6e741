#include "opal/memory/apply_run.h"

#include "opal/memory/cursor.h"

namespace sluice {

void apply_run(OpKind kind, std::byte* base, Run run, const std::byte* operands,
               std::byte* results) {
  if (kind.action == Action::kPut) return scatter_run(base, run, operands);
  if (kind.action == Action::kAccumulate) {
    const Kernels& kernels = kernels_for(kind.element, kind.op);
    if (kernels.strided && run.block == packed_bytes(kind.element)) {
      return kernels.strided(displaced(base, run.offset), operands, run.blocks, run.stride);
    }
    const Kernel kernel = kernels.for_run(run.block);
    return for_each_block(base, run, [=](std::byte* cells, uint64_t done) {
      kernel(cells, operands + done, run.block);
    });
  }
  for_each_block(base, run, [=](std::byte* cells, uint64_t done) {
    apply(kind, cells, displaced(operands, done), results + done, run.block);
  });
}

}  // namespace sluice
