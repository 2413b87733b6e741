#include "opal/memory/apply_run.h"

#include "opal/memory/cursor.h"

namespace sluice {

void apply_run(Effect effect, std::byte* base, Run run, const std::byte* operands,
               std::byte* results) {
  if (effect.action == Action::kPut) return scatter_run(base, run, operands);
  if (effect.action == Action::kAccumulate) {
    const Kernels& kernels = kernels_for(effect.element, effect.op);
    if (kernels.strided && run.block == packed_bytes(effect.element)) {
      return kernels.strided(displaced(base, run.offset), operands, run.blocks, run.stride);
    }
    const Kernel kernel = kernels.for_run(run.block);
    return for_each_block(base, run, [=](std::byte* cells, uint64_t done) {
      kernel(cells, operands + done, run.block);
    });
  }
  for_each_block(base, run, [=](std::byte* cells, uint64_t done) {
    apply(effect, cells, displaced(operands, done), results + done, run.block);
  });
}

}  // namespace sluice
