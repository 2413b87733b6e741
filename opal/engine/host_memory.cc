#include "opal/engine/host_memory.h"

#include "opal/base/failure.h"
#include "opal/base/limits.h"
#include "opal/memory/segment.h"

namespace sluice {
namespace {

constexpr uint64_t kSurelyGranted = uint64_t{64} << 20;

}  // namespace

// A segment's head holds the controls, the arrivals and the front end's memory. Each rank's part of
// the window follows.
uint64_t HostMemory::head_bytes(const WindowGroup& group) {
  return round_up(group.local_ranks.size() * (sizeof(Control) + sizeof(Arrivals)), kCacheLine) +
         round_up(group.front_end_bytes, kCacheLine);
}

void HostMemory::find_in_head(std::byte* head) {
  controls_ = reinterpret_cast<Control*>(head);
  arrivals_ = reinterpret_cast<Arrivals*>(controls_ + size());
  front_end_memory_ = head + round_up(size() * (sizeof(Control) + sizeof(Arrivals)), kCacheLine);
}

// Where each local rank's memory starts, and last where the segment ends.
std::vector<uint64_t> HostMemory::plan(const WindowGroup& group) {
  constexpr uint64_t kAddressSpace = uint64_t{1} << 56;
  const uint64_t alignment = std::max(group.alignment, page_bytes());
  const bool touching = group.flavor == Flavor::kShared && !group.scattered;
  std::vector<uint64_t> starts{round_up(head_bytes(group), alignment)};
  for (const Rank rank : group.local_ranks) {
    const uint64_t bytes = std::min(group.bytes[rank], kAddressSpace);
    const uint64_t end = starts.back() + bytes;
    starts.push_back(touching ? end : round_up(end, alignment));
    if (starts.back() > kAddressSpace) fail(Cause::kMemory, "the window exceeds the address space");
  }
  return starts;
}

uint64_t HostMemory::segment_bytes(const WindowGroup& group) { return plan(group).back(); }

HostMemory::HostMemory(const WindowGroup& group, std::byte* given)
    : ranks_{group.rank}, bases_{given}, private_head_(head_bytes(group) / kCacheLine) {
  find_in_head(reinterpret_cast<std::byte*>(private_head_.data()));
  if (group.flavor != Flavor::kAllocate && group.flavor != Flavor::kShared) return;
  allocate(group.bytes[group.rank], std::max(group.alignment, kCacheLine));
  bases_[0] = allocated_.get();
}

void HostMemory::allocate(uint64_t bytes, uint64_t alignment) {
  void* memory = nullptr;
  errno = posix_memalign(&memory, alignment, std::max<uint64_t>(bytes, 1));
  if (errno != 0) fail(Cause::kMemory, "cannot allocate ", bytes, " bytes: ", system_error_text());
  allocated_.reset(static_cast<std::byte*>(memory));
}

HostMemory::HostMemory(const WindowGroup& group, const Descriptor& segment, bool reserve)
    : ranks_(group.local_ranks), own_place_(*place_of(group.rank)) {
  const std::vector<uint64_t> starts = plan(group);
  if (reserve) {
    if (own_place_ == 0) commit_pages(segment, 0, head_bytes(group));
    commit_pages(segment, starts[own_place_], group.bytes[group.rank]);
  } else if (group.bytes[group.rank] >= kSurelyGranted) {
    // The kernel grants a sparse file of any size, and kills whoever fills it. Malloc is judged
    // now.
    allocate(group.bytes[group.rank], kCacheLine);
    allocated_.reset();
  }
  segment_ = Mapping(starts.back(), group.alignment, segment);
  find_in_head(segment_.start());
  for (size_t place = 0; place < size(); ++place)
    bases_.push_back(segment_.start() + starts[place]);
}

std::optional<size_t> HostMemory::place_of(Rank rank) const {
  const auto found = std::lower_bound(ranks_.begin(), ranks_.end(), rank);
  if (found == ranks_.end() || *found != rank) return {};
  return found - ranks_.begin();
}

}  // namespace sluice
