// Window memory that is a GPU's. An owner's CPU applies all operations, so such a window is the
// MPI's to serve. Managed memory is too, but Sluice can serve it if nothing else will.
#pragma once

#include <optional>

#include "opal/base/failure.h"
#include "opal/device/gpu.h"

namespace sluice::rma {

// kHost only if both ends are.
device::MemoryKind kind_of_window(const void* base, uint64_t bytes);

// A window cannot change hands once memory is attached. So a dynamic one is left to the MPI from
// the start if the process has a GPU runtime and the MPI takes GPU memory, unless the program
// asserts which kinds it will use.
bool expects_gpu_memory(bool dynamic, std::string_view asserted_kinds);

// For a window that is Sluice's all the same.
std::optional<Failure> refusal_of_window(const void* base, uint64_t bytes);
void require_attachable(const void* base, uint64_t bytes);

}  // namespace sluice::rma
