// Whose memory the buffers of a call are: the host's, or a GPU's.
//
// Asking the GPU runtimes costs many accumulates, so an answer that a page is the host's is kept.
// MPI lets nobody free a buffer before its operation is complete. For an operation without a
// request that takes one of the window's calls, and each of those drops all answers.
#pragma once

#include "opal/device/host_pages.h"
#include "opal/device/loaded.h"

namespace sluice::rma {

// Any application thread may call anything.
class Buffers {
 public:
  // These two are for a contiguous buffer of a call without a request. A size of zero is unknown.
  static bool on_host(const void* buffer, uint64_t bytes);
  // Without asking.
  static bool known_on_host(const void* buffer, uint64_t bytes) {
    return host_pages_.contains(buffer, bytes);
  }
  // Null for host memory. It fails for a buffer that is of both kinds. `side` names it then.
  static device::Gpu* gpu_of(const char* side, const void* base, Shape shape, bool with_request);
  // memcpy from an element of either kind, for a call without a request.
  static void read(const char* side, std::byte* into, const void* element, uint64_t bytes) {
    if (device::may_be_loaded() && bytes > 0 && !on_host(element, bytes)) [[unlikely]] {
      return read_from_gpu(side, into, element, bytes);
    }
    std::copy_n(static_cast<const std::byte*>(element), bytes, into);
  }
  // For each call that completes operations, or fails: the program may now free their buffers.
  static void forget() { host_pages_.forget_all(); }

 private:
  static device::Gpu* gpu_at(const void* address, bool remember);
  static void read_from_gpu(const char* side, std::byte* into, const void* element, uint64_t bytes);

  [[gnu::visibility("hidden")]] static device::HostPages host_pages_;
};

}  // namespace sluice::rma
