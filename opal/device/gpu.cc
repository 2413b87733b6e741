#include "opal/device/gpu.h"

#include "opal/base/failure.h"
#include "opal/memory/cursor.h"

namespace sluice::device {

void Gpu::read(const std::byte* base, Run run, std::byte* packed) {
  copy_run(false, const_cast<std::byte*>(base), run, packed);
}

void Gpu::write(std::byte* base, Run run, const std::byte* packed) {
  copy_run(true, base, run, const_cast<std::byte*>(packed));
}

// The runtimes limit a pitch, and want all rows in one allocation.
void Gpu::copy_run(bool to_device, std::byte* base, Run run, std::byte* packed) {
  const bool ascending = run.stride >= static_cast<int64_t>(run.block);
  if (run.blocks > 1 && ascending &&
      copy({to_device, displaced(base, run.offset), packed, run.block, run.blocks,
            static_cast<size_t>(run.stride)}) == 0) {
    return;
  }
  for_each_block(base, run, [&](std::byte* block, uint64_t done) {
    const int error = copy({to_device, block, packed + done, run.block, 1, run.block});
    if (error == 0) return;
    fail(Cause::kSystem, vendor(), " failed to copy ", run.block, " bytes ",
         to_device ? "to" : "from", " the GPU memory at ", static_cast<void*>(block), " (error ",
         error, ")");
  });
}

}  // namespace sluice::device
