#include "opal/engine/batch_sizes.h"

#include <algorithm>

namespace sluice {
namespace {

// Short enough for the owner to apply one batch while the origin fills the next.
constexpr uint32_t kUsual = 128 << 10;
// Over TCP, each message costs system calls and ACKs that outweigh that overlap.
constexpr uint32_t kLong = 512 << 10;
// UCX would cut a larger batch into segments of shared memory, and copy it together again.
constexpr uint32_t kSharedSegment = 8 << 10;

}  // namespace

uint32_t longest_batch(const Settings& settings, uint32_t workers) {
  const uint64_t affordable = BufferPools::largest_batch(settings.buffer_budget / workers);
  if (settings.batch_bytes != Settings::kAuto) {
    return std::min<uint64_t>(settings.batch_bytes, affordable);
  }
  constexpr uint64_t kSpare = 2;  // so that a pool holds four long batches
  return std::min(affordable, std::clamp<uint64_t>(affordable / kSpare, kUsual, kLong));
}

BatchLimits batch_limits(const Settings& settings, LinkKind link) {
  if (link == LinkKind::kSameNode) return {kSharedSegment, kSharedSegment};
  if (settings.batch_bytes == Settings::kAuto) {
    return {kUsual, link == LinkKind::kMessages ? kLong : kUsual};
  }
  const auto chosen = static_cast<uint32_t>(settings.batch_bytes);
  return {chosen, chosen};
}

}  // namespace sluice
