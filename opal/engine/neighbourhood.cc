#include "opal/engine/neighbourhood.h"

#include "opal/base/failure.h"
#include "opal/base/limits.h"
#include "opal/memory/segment.h"

namespace sluice {
namespace {

constexpr uint64_t kSurelyGranted = uint64_t{64} << 20;

}  // namespace

// A segment holds the controls, the arrivals, the pairs, and then each
// neighbour's memory.
uint64_t Neighbourhood::head_bytes(size_t neighbours) {
  return neighbours * (sizeof(Control) + sizeof(Arrivals)) + pairs_among(neighbours) * sizeof(Pair);
}

// Where each neighbour's memory starts, and last where the segment ends.
std::vector<uint64_t> Neighbourhood::plan(const Roster& roster) {
  constexpr uint64_t kAddressSpace = uint64_t{1} << 56;
  const uint64_t alignment = std::max(roster.alignment, page_bytes());
  const bool touching = roster.flavor == Flavor::kShared && !roster.scattered;
  std::vector<uint64_t> starts{round_up(head_bytes(roster.neighbours.size()), alignment)};
  for (const Rank rank : roster.neighbours) {
    const uint64_t bytes = std::min(roster.bytes[rank], kAddressSpace);
    const uint64_t end = starts.back() + bytes;
    starts.push_back(touching ? end : round_up(end, alignment));
    if (starts.back() > kAddressSpace) fail(Cause::kMemory, "the window exceeds the address space");
  }
  return starts;
}

uint64_t Neighbourhood::segment_bytes(const Roster& roster) { return plan(roster).back(); }

Neighbourhood::Neighbourhood(const Roster& roster, std::byte* given)
    : ranks_{roster.rank}, bases_{given}, private_(std::make_unique<Private>()) {
  controls_ = &private_->control;
  arrivals_ = &private_->arrivals;
  pairs_ = &private_->pair;
  if (roster.flavor != Flavor::kAllocate && roster.flavor != Flavor::kShared) return;
  allocate(roster.bytes[roster.rank], std::max(roster.alignment, kCacheLine));
  bases_[0] = allocated_.get();
}

void Neighbourhood::allocate(uint64_t bytes, uint64_t alignment) {
  void* memory = nullptr;
  errno = posix_memalign(&memory, alignment, std::max<uint64_t>(bytes, 1));
  if (errno != 0) fail(Cause::kMemory, "cannot allocate ", bytes, " bytes: ", system_error_text());
  allocated_.reset(static_cast<std::byte*>(memory));
}

Neighbourhood::Neighbourhood(const Roster& roster, const Descriptor& segment, bool reserve)
    : ranks_(roster.neighbours), own_place_(*place_of(roster.rank)) {
  const std::vector<uint64_t> starts = plan(roster);
  if (reserve) {
    if (own_place_ == 0) commit_pages(segment, 0, head_bytes(size()));
    commit_pages(segment, starts[own_place_], roster.bytes[roster.rank]);
  } else if (roster.bytes[roster.rank] >= kSurelyGranted) {
    // The kernel grants a sparse file of any size, and kills whoever fills it. Malloc is judged
    // now.
    allocate(roster.bytes[roster.rank], kCacheLine);
    allocated_.reset();
  }
  segment_ = Mapping(starts.back(), roster.alignment, segment);
  controls_ = reinterpret_cast<Control*>(segment_.start());
  arrivals_ = reinterpret_cast<Arrivals*>(controls_ + size());
  pairs_ = reinterpret_cast<Pair*>(arrivals_ + size());
  for (size_t place = 0; place < size(); ++place)
    bases_.push_back(segment_.start() + starts[place]);
}

std::optional<size_t> Neighbourhood::place_of(Rank rank) const {
  const auto found = std::lower_bound(ranks_.begin(), ranks_.end(), rank);
  if (found == ranks_.end() || *found != rank) return {};
  return found - ranks_.begin();
}

}  // namespace sluice
