#include "opal/engine/window_group.h"

#include <algorithm>
#include "opal/base/failure.h"

namespace sluice {

Rank WindowGroup::rank_at(uint32_t host, uint32_t place) const {
  Rank member = 0;
  while (member < size() && locations[member] != (host << wire::kPlaceBits | place)) ++member;
  return member;
}

GroupSurvey::GroupSurvey(const CreationInfo& own, Rank rank, Flavor flavor,
                         const Unshared& unshared)
    : group{.flavor = flavor,
            .rank = rank,
            .mailboxes = unshared.mailboxes.empty(),
            .unshared = unshared.segments},
      own_(own) {}

void GroupSurvey::add(Rank rank, const CreationInfo& info) {
  ++ranks_;
  same_version_ &= info.version == wire::kVersion;
  all_share_ &= info.shares_memory;
  if (rank == 0) group.key = info.key;
  group.batch_bytes = std::min(group.batch_bytes, info.batch_bytes);
  group.workers = std::min<uint32_t>(group.workers, info.workers);
  group.alignment = std::max(group.alignment, uint64_t{1} << info.alignment_log2);
  group.scattered &= info.scattered;
  group.single_intrinsic &= info.single_intrinsic;
  group.mailboxes &= info.mailboxes;
  group.routes &= info.routes;

  Column* column = columns_.data();
  for (const uint64_t value : {info.name, info.bytes, info.unit}) {
    if (rank == 0) column->first = value;
    if (rank == 1) column->step = value - column->first;
    column->listed |= value != column->first + rank * column->step;
    ++column;
  }

  const auto [known, is_new] = index_of_host_.try_emplace(info.host, group.hosts.size());
  if (is_new) group.hosts.push_back({.first = rank});
  ++group.hosts[known->second].ranks;
  if (info.host != own_.host) return;
  if (rank == group.rank) own_place_ = group.host_ranks.size();
  group.own_host = known->second;
  group.host_ranks.push_back(rank);
  sockets.push_back(info.socket);
  if (info.shares_memory && own_.shares_memory) group.on_host.push_back(info.name);
}

void GroupSurvey::end_first_pass(bool native_atomics) {
  if (!same_version_) fail(Cause::kSystem, "the ranks run different releases of Sluice");
  const bool shared = group.flavor == Flavor::kShared;
  if (shared && group.hosts.size() > 1) {
    fail(Cause::kShared, "the ranks of a shared window must all be on one host");
  }
  const uint32_t largest = std::ranges::max(group.hosts, {}, &GroupHost::ranks).ranks;
  group.shares_host = largest > 1 && all_share_ && group.unshared.empty();
  group.any_segment = shared ? largest > 1 : group.flavor == Flavor::kAllocate && group.shares_host;
  group.local_ranks = group.any_segment ? group.host_ranks : std::vector{group.rank};
  group.all_local = group.local_ranks.size() == ranks_;
  group.host_count = group.hosts.size();
  group.native_atomics = native_atomics;
  group.mailboxes &= all_share_ && largest > 1 && !group.native_atomics;
  group.routes &= all_share_ && !group.native_atomics && group.hosts.size() > 1 && largest > 1 &&
                  largest <= 1U << wire::kPlaceBits;
  group.forwards = group.routes && !group.any_segment;
  columns_.back().listed = group.routes;
  for (const Column& column : columns_) group.*column.values = {ranks_, column.first, column.step};
}

uint64_t GroupSurvey::table_bytes() const {
  return std::ranges::count(columns_, true, &Column::listed) * sizeof(uint64_t) * ranks_;
}

void GroupSurvey::begin_second_pass(const std::shared_ptr<std::byte>& table, bool writes) {
  auto* list = reinterpret_cast<uint64_t*>(table.get());
  for (Column& column : columns_) {
    if (!column.listed || !table) continue;
    group.*column.values = {std::shared_ptr<const uint64_t>(table, list), ranks_};
    if (writes) column.list = list;
    list += ranks_;
  }
  placed_.resize(group.hosts.size());
}

// Between equal hosts, partners have the same place, so one connection serves both ways. The ranks
// of smaller hosts spread over a larger one.
void GroupSurvey::tabulate(Rank rank, const CreationInfo& info) {
  const uint32_t index = index_of_host_[info.host];
  const uint32_t place = placed_[index]++;
  GroupHost& host = group.hosts[index];
  const uint64_t here = group.host_ranks.size();
  const uint64_t shift = here < host.ranks ? group.own_host * here : 0;
  if (place == (own_place_ + shift) % host.ranks) host.partner = rank;

  const Column* column = columns_.data();
  for (const uint64_t value :
       {info.name, info.bytes, info.unit, uint64_t{index} << wire::kPlaceBits | place}) {
    if (column->list) column->list[rank] = value;
    ++column;
  }
}

}  // namespace sluice
