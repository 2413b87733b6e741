#include "opal/engine/roster.h"

#include <algorithm>

#include "opal/base/failure.h"
#include "opal/wire/format.h"

namespace sluice {
namespace {

bool any_two_share_a_node(std::span<const Offer> offers) {
  std::vector<uint32_t> nodes;
  nodes.reserve(offers.size());
  for (const Offer& offer : offers) {
    if (!nodes.empty() && nodes.back() == offer.node) return true;
    nodes.push_back(offer.node);
  }
  std::sort(nodes.begin(), nodes.end());
  return std::adjacent_find(nodes.begin(), nodes.end()) != nodes.end();
}

}  // namespace

Roster::Roster(std::span<const Offer> offers, Rank own_rank, Flavor window_flavor,
               std::string why_unshared)
    : flavor(window_flavor),
      rank(own_rank),
      names(offers.size(), [&](size_t i) { return offers[i].name; }),
      bytes(offers.size(), [&](size_t i) { return offers[i].bytes; }),
      units(offers.size(), [&](size_t i) { return uint64_t{offers[i].unit}; }),
      key(offers[0].key),
      batch_bytes(offers[0].batch_bytes),
      workers(offers[0].workers),
      unshared(std::move(why_unshared)) {
  bool all_share = unshared.empty();
  for (const Offer& offer : offers) {
    if (offer.version != wire::kVersion) {
      fail(Cause::kSystem, "the ranks run different releases of Sluice");
    }
    batch_bytes = std::min(batch_bytes, offer.batch_bytes);
    workers = std::min<uint32_t>(workers, offer.workers);
    alignment = std::max(alignment, uint64_t{1} << offer.alignment_log2);
    all_share &= offer.shares_memory;
    scattered &= offer.scattered;
    native_atomics &= offer.native_atomics;
  }
  const bool mapped = flavor == Flavor::kShared || (flavor == Flavor::kAllocate && all_share);
  for (Rank other = 0; other < size(); ++other) {
    if (offers[other].node != offers[rank].node) continue;
    if (other == rank || mapped) neighbours.push_back(other);
    if (offers[other].shares_memory && offers[rank].shares_memory) on_node.push_back(names[other]);
  }
  all_neighbours = neighbours.size() == size();
  any_segment = mapped && (neighbours.size() > 1 || any_two_share_a_node(offers));
  if (flavor == Flavor::kShared && !all_neighbours) {
    fail(Cause::kShared, "the ranks of a shared window must all be on one node");
  }
}

}  // namespace sluice
