#include "opal/engine/window_group.h"

#include <algorithm>

#include "opal/base/failure.h"
#include "opal/wire/format.h"

namespace sluice {
namespace {

bool any_two_share_a_node(std::span<const CreationInfo> infos) {
  std::vector<uint32_t> nodes;
  nodes.reserve(infos.size());
  for (const CreationInfo& info : infos) {
    if (!nodes.empty() && nodes.back() == info.node) return true;
    nodes.push_back(info.node);
  }
  std::sort(nodes.begin(), nodes.end());
  return std::adjacent_find(nodes.begin(), nodes.end()) != nodes.end();
}

}  // namespace

WindowGroup::WindowGroup(std::span<const CreationInfo> infos, Rank own_rank, Flavor window_flavor,
                         std::string why_unshared)
    : flavor(window_flavor),
      rank(own_rank),
      names(infos.size(), [&](size_t i) { return infos[i].name; }),
      bytes(infos.size(), [&](size_t i) { return infos[i].bytes; }),
      units(infos.size(), [&](size_t i) { return infos[i].unit; }),
      key(infos[0].key),
      batch_bytes(infos[0].batch_bytes),
      workers(infos[0].workers),
      unshared(std::move(why_unshared)) {
  bool all_share = unshared.empty();
  for (const CreationInfo& info : infos) {
    if (info.version != wire::kVersion) {
      fail(Cause::kSystem, "the ranks run different releases of Sluice");
    }
    batch_bytes = std::min(batch_bytes, info.batch_bytes);
    workers = std::min<uint32_t>(workers, info.workers);
    alignment = std::max(alignment, uint64_t{1} << info.alignment_log2);
    all_share &= info.shares_memory;
    scattered &= info.scattered;
    native_atomics &= info.native_atomics;
  }
  const bool mapped = flavor == Flavor::kShared || (flavor == Flavor::kAllocate && all_share);
  for (Rank other = 0; other < size(); ++other) {
    if (infos[other].node != infos[rank].node) continue;
    if (other == rank || mapped) local_ranks.push_back(other);
    if (infos[other].shares_memory && infos[rank].shares_memory) on_node.push_back(names[other]);
  }
  all_local = local_ranks.size() == size();
  any_segment = mapped && (local_ranks.size() > 1 || any_two_share_a_node(infos));
  if (flavor == Flavor::kShared && !all_local) {
    fail(Cause::kShared, "the ranks of a shared window must all be on one node");
  }
}

}  // namespace sluice
