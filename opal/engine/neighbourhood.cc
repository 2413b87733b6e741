#include "opal/engine/neighbourhood.h"

#include <algorithm>

#include "opal/base/failure.h"

namespace sluice {
namespace {

uint64_t row_bytes(size_t neighbours) {
  return round_up(2 * neighbours * sizeof(uint32_t), kCacheLine);
}

// A segment holds the controls, then the handshakes, then each neighbour's memory.
uint64_t head_bytes(size_t neighbours) {
  return neighbours * (sizeof(Control) + row_bytes(neighbours));
}

// Large malloc buffers begin just after the start of a page, and some CPUs copy a fifth slower when
// the destination lies a few bytes further into its page than the source.
uint64_t stagger(const Roster& roster, uint64_t bytes) {
  constexpr uint64_t kLarge = uint64_t{64} * 1024;
  constexpr uint64_t kHalfPage = 2048;
  const bool worthwhile = roster.flavor == Flavor::kAllocate && bytes >= kLarge;
  return worthwhile && roster.alignment <= kHalfPage ? kHalfPage : 0;
}

// Where each neighbour's memory starts, and last where the segment ends.
std::vector<uint64_t> plan(const Roster& roster) {
  constexpr uint64_t kAddressSpace = uint64_t{1} << 56;
  const uint64_t alignment = std::max(roster.alignment, page_bytes());
  const bool touching = roster.flavor == Flavor::kShared && !roster.scattered;
  std::vector<uint64_t> starts{round_up(head_bytes(roster.neighbours.size()), alignment)};
  for (const Rank rank : roster.neighbours) {
    const uint64_t bytes = std::min(roster.bytes[rank], kAddressSpace);
    const uint64_t end = (starts.back() += stagger(roster, bytes)) + bytes;
    starts.push_back(touching ? end : round_up(end, alignment));
    if (starts.back() > kAddressSpace) fail(Cause::kMemory, "the window exceeds the address space");
  }
  return starts;
}

}  // namespace

uint64_t Neighbourhood::segment_bytes(const Roster& roster) { return plan(roster).back(); }

Neighbourhood::Neighbourhood(const Roster& roster, std::byte* given)
    : ranks_{roster.rank}, bases_{given}, private_(std::make_unique<Private>()) {
  controls_ = &private_->control;
  counts_ = private_->counts.data();
  if (roster.flavor != Flavor::kAllocate && roster.flavor != Flavor::kShared) return;
  const uint64_t bytes = roster.bytes[roster.rank];
  const uint64_t alignment = std::max(roster.alignment, kCacheLine);
  void* memory = nullptr;
  if (posix_memalign(&memory, alignment, std::max<uint64_t>(bytes, 1)) != 0) {
    fail(Cause::kMemory, "cannot allocate ", bytes, " bytes");
  }
  allocated_.reset(bases_[0] = static_cast<std::byte*>(memory));
}

Neighbourhood::Neighbourhood(const Roster& roster, const Descriptor& segment, bool sparse)
    : ranks_(roster.neighbours), own_place_(*place_of(roster.rank)) {
  const std::vector<uint64_t> starts = plan(roster);
  if (own_place_ == 0) commit_pages(segment, 0, head_bytes(size()));
  if (!sparse) commit_pages(segment, starts[own_place_], roster.bytes[roster.rank]);
  segment_ = Mapping(starts.back(), roster.alignment, segment);
  controls_ = reinterpret_cast<Control*>(segment_.start());
  counts_ = reinterpret_cast<std::atomic<uint32_t>*>(controls_ + size());
  row_length_ = row_bytes(size()) / sizeof *counts_;
  for (size_t place = 0; place < size(); ++place)
    bases_.push_back(segment_.start() + starts[place]);
}

std::optional<size_t> Neighbourhood::place_of(Rank rank) const {
  const auto found = std::lower_bound(ranks_.begin(), ranks_.end(), rank);
  if (found == ranks_.end() || *found != rank) return {};
  return found - ranks_.begin();
}

}  // namespace sluice
