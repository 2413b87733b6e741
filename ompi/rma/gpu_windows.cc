#include "ompi/rma/gpu_windows.h"

#include <array>

#include "opal/device/loaded.h"

namespace sluice::rma {
namespace {

using device::MemoryKind;

// No mpi.h has all of these.
bool mpi_takes_gpu_memory() {
  constexpr std::array kQueries{"MPIX_Query_cuda_support", "MPIX_Query_hip_support",
                                "MPIX_Query_rocm_support", "MPIX_Query_ze_support"};
  return std::ranges::any_of(
      kQueries, [](const char* name) { return device::Function<>(RTLD_DEFAULT, name)() > 0; });
}

}  // namespace

MemoryKind kind_of_window(const void* base, uint64_t bytes) {
  if (!base || bytes == 0 || !device::any_loaded()) return MemoryKind::kHost;
  const MemoryKind first = device::memory_at(base).kind;
  const MemoryKind last = device::memory_at(displaced(base, bytes - 1)).kind;
  return first == MemoryKind::kHost || last == MemoryKind::kDevice ? last : first;
}

bool expects_gpu_memory(bool dynamic, std::string_view asserted_kinds) {
  if (asserted_kinds.empty()) return dynamic && device::any_loaded() && mpi_takes_gpu_memory();
  return std::ranges::any_of(std::array{"cuda", "rocm", "level_zero"}, [=](const char* kind) {
    return asserted_kinds.find(kind) != std::string_view::npos;
  });
}

std::optional<Failure> refusal_of_window(const void* base, uint64_t bytes) {
  if (kind_of_window(base, bytes) != MemoryKind::kDevice) return {};
  return Failure(Cause::kArgument, text("the ", bytes, " bytes at ", base,
                                        " are GPU memory, in which Sluice serves no window"));
}

void require_attachable(const void* base, uint64_t bytes) {
  if (kind_of_window(base, bytes) != MemoryKind::kDevice) return;
  fail(
      Cause::kAttach, "the ", bytes, " bytes at ", base,
      " are GPU memory, in which Sluice serves no window. The MPI serves one that is made with the "
      "info key mpi_assert_memory_alloc_kinds naming the GPU's kind");
}

}  // namespace sluice::rma
