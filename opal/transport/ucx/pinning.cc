#include "opal/transport/ucx/pinning.h"

#include <algorithm>
#include <bit>

#include "opal/transport/unregistered.h"

namespace sluice {
namespace {

// Only ever sent. The state of a send is a copy of its Bytes.
constexpr ucp_generic_dt_ops_t kCopiedBytes{
    .start_pack = [](void* /*context*/, const void* start, size_t count) noexcept -> void* {
      // NOLINTNEXTLINE(bugprone-unhandled-exception-at-new): UCX takes no failure from here
      return new Bytes(static_cast<const std::byte*>(start), count);
    },
    .start_unpack = nullptr,
    .packed_size = [](void* state) { return static_cast<Bytes*>(state)->size(); },
    .pack =
        [](void* state, size_t offset, void* into, size_t room) {
          const Bytes rest = static_cast<Bytes*>(state)->subspan(offset);
          const size_t bytes = std::min(room, rest.size());
          std::memcpy(into, rest.data(), bytes);
          return bytes;
        },
    .unpack = nullptr,
    .finish = [](void* state) { delete static_cast<Bytes*>(state); },
};

}  // namespace

PinningFallback::PinningFallback(Runtime& runtime, MemoryHooks& hooks)
    : runtime_(runtime), hooks_(hooks) {
  check_ucx(ucp_dt_create_generic(&kCopiedBytes, nullptr, &copied_bytes_), "making a datatype");
}

PinningFallback::~PinningFallback() { ucp_dt_destroy(copied_bytes_); }

bool PinningFallback::refuse() {
  if (refused_.exchange(true)) return false;
  runtime_.log(
      "warning: another library has replaced the memory hooks that UCX's registration cache relies "
      "on; batches serve instead of RDMA from now on");
  return false;
}

void PinningFallback::warn_once(const std::string& failure) {
  if (warned_.exchange(true)) return;
  runtime_.log(unregistered_warning(failure));
}

void PinningFallback::note_unregistered(size_t bytes, ucs_status_t status) {
  lost_requests_ = true;
  too_large_ = std::bit_floor(bytes);
  warn_once(text("starting RDMA failed: ", ucs_status_string(status)));
}

}  // namespace sluice
