#include "ompi/rma/buffers.h"

#include "opal/base/failure.h"

namespace sluice::rma {

constinit device::HostPages Buffers::host_pages_;

device::Gpu* Buffers::gpu_at(const void* address, bool remember) {
  if (host_pages_.contains(address, 1)) return nullptr;
  device::Gpu* const gpu = device::memory_at(address).gpu;
  if (!gpu && remember) host_pages_.add(address);
  return gpu;
}

// Without a runtime nothing is remembered, as nothing would forget it.
bool Buffers::on_host(const void* buffer, uint64_t bytes) {
  if (!device::any_loaded()) return true;
  return bytes > 0 && !gpu_at(buffer, true) && !gpu_at(displaced(buffer, bytes - 1), true);
}

// The ends of the whole are looked at, and those of each run where a type may well name several
// objects: a short one, or one of absolute addresses.
device::Gpu* Buffers::gpu_of(const char* side, const void* base, Shape shape, bool with_request) {
  constexpr size_t kFewRuns = 64;
  if (shape.bytes() == 0 || !device::any_loaded()) return nullptr;
  const Span whole = shape.span();
  const void* const first = displaced(base, whole.low);
  device::Gpu* const gpu = gpu_at(first, !with_request);
  const auto require_alike = [&](Span span) {
    for (const void* end : {displaced(base, span.low), displaced(base, span.high - 1)}) {
      if (end == first || gpu_at(end, !with_request) == gpu) continue;
      fail(Cause::kBuffer, "the ", side, " buffer is only partly GPU memory: ", gpu ? first : end,
           " is, and ", gpu ? end : first, " is not");
    }
  };
  require_alike(whole);
  const auto steps = shape.layout->steps();
  if (steps.size() == 1 || (steps.size() > kFewRuns && base)) return gpu;
  for (const auto& [run, loop_body] : steps) {
    if (loop_body > 0) continue;
    const Span block{run.offset, run.offset + static_cast<int64_t>(run.block)};
    require_alike(block.repeated(run.blocks, run.stride));
  }
  return gpu;
}

void Buffers::read_from_gpu(const char* side, std::byte* into, const void* element,
                            uint64_t bytes) {
  const Layout layout = Layout::contiguous(bytes);
  const auto* const from = static_cast<const std::byte*>(element);
  device::Gpu* const gpu = gpu_of(side, element, {&layout, 1}, false);
  gpu ? gpu->read(from, {0, bytes}, into) : void(std::copy_n(from, bytes, into));
}

}  // namespace sluice::rma
