#include "opal/memory/regions.h"

#include <algorithm>

#include "opal/base/failure.h"

namespace sluice {

Regions::Regions(std::span<std::byte> memory) : base_(memory.data()), recent_{0, memory.size()} {
  if (!memory.empty()) regions_.emplace(0, Region{memory.size()});
}

Regions Regions::of_local_peer(std::span<std::byte> memory) {
  Regions regions;
  regions.base_ = memory.data();
  regions.recent_ = {0, memory.size()};
  return regions;
}

void Regions::attach(std::span<std::byte> memory) {
  const auto start = reinterpret_cast<uint64_t>(memory.data());
  const void* shown = memory.data();
  if (memory.size() > static_cast<uint64_t>(INT64_MAX) || start + memory.size() < start) {
    fail(Cause::kAttach, "the size of the region at ", shown, " is negative or too large");
  }
  if (memory.empty()) {
    ++empty_[start];
    return;
  }
  auto clash = around(start);
  if (clash == regions_.end()) clash = regions_.lower_bound(start);
  if (clash != regions_.end() && clash->first < start + memory.size()) {
    fail(Cause::kAttach, "the ", memory.size(), " bytes at ", shown, " overlap the ",
         clash->second.bytes, " bytes attached at ", reinterpret_cast<void*>(clash->first));
  }
  regions_.emplace(start, Region{memory.size()});
}

Regions::Registrations Regions::detach(const std::byte* start) {
  const auto address = reinterpret_cast<uint64_t>(start);
  if (const auto empty = empty_.find(address); empty != empty_.end()) {
    if (--empty->second == 0) empty_.erase(empty);
    return {};
  }
  const auto region = regions_.extract(address);
  if (!region) fail(Cause::kRange, "no region is attached at ", static_cast<const void*>(start));
  recent_ = {};
  return region.mapped().by_method;
}

void Regions::cancel_registrations() {
  for (const auto& [start, region] : regions_) {
    for (const auto& registration : region.by_method) {
      if (registration) registration->cancel();
    }
  }
}

Regions::Map::iterator Regions::around(uint64_t offset) {
  auto region = regions_.upper_bound(offset);
  if (region == regions_.begin()) return regions_.end();
  --region;
  return offset - region->first < region->second.bytes ? region : regions_.end();
}

// An access may run on into a region that starts where the last one ends.
bool Regions::search(uint64_t offset, uint64_t bytes) {
  for (auto region = around(offset); region != regions_.end() && region->first <= offset;
       ++region) {
    recent_ = {region->first, region->second.bytes};
    const uint64_t inside = recent_.start + recent_.bytes - offset;
    if (bytes <= inside) return true;
    offset += inside;
    bytes -= inside;
  }
  return false;
}

bool Regions::covers(const Run& run, uint64_t footprint) {
  const Span block{run.offset, static_cast<__int128_t>(run.offset) + footprint};
  const Span span = block.repeated(run.blocks, run.stride);
  if (span.low < 0 || span.high > INT64_MAX) return false;
  const auto low = static_cast<uint64_t>(span.low);
  if (recent_.covers(low, static_cast<uint64_t>(span.high) - low)) return true;
  for (uint64_t i = 0; i < run.blocks; ++i) {
    if (!covers(run.offset + i * run.stride, footprint)) return false;
  }
  return true;
}

std::shared_ptr<LazyRegistration> Regions::registration(uint64_t offset, AccessMethod method) {
  const auto region = around(offset);
  if (region == regions_.end()) return nullptr;
  auto& known = region->second.by_method[static_cast<size_t>(method)];
  const std::span memory(displaced(base_, region->first), region->second.bytes);
  if (!known || (retries_ && known->failed()))
    known = std::make_shared<LazyRegistration>(memory, method);
  return known;
}

}  // namespace sluice
