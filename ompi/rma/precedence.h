// How long a waiting lock goes ahead of later ones.
//
// The rule of all locks: a lock is granted once no conflicting lock is held, except that it lets an
// earlier waiter go first during the first half of each doubling of that one's wait (from 1 to 1.5
// ms, from 2 to 3 ms, from 4 to 6 ms, and so on).
//
// The halves in which the waiter goes first grow until they outlast the epochs that it waits for,
// so it does not starve. In the other halves it holds up nobody, so it causes no deadlock.
//
// Those epochs may themselves need further locks, in rank order. So for part of its time a waiting
// lock_all acts as if it took the ranks in order: it goes first only up to the lowest rank that is
// locked exclusively, and the ranks above that are free to be locked.
#pragma once

#include <bit>

#include "opal/base/values.h"

namespace sluice::rma {

inline constexpr Rank kNoRank = kMaxRanks;  // above all ranks

enum class Precedence : uint8_t { kAllRanks, kInRankOrder, kNone };

// Of a request that has waited for so long.
constexpr Precedence precedence_after(Nanos waited) {
  constexpr Nanos kFirstPeriod = Nanos{1} << 20;
  if (waited < kFirstPeriod) return Precedence::kInRankOrder;
  const auto time = static_cast<uint64_t>(waited);
  const uint64_t quarter = time / (std::bit_floor(time) / 4) % 4;
  if (quarter >= 2) return Precedence::kNone;
  return quarter == 0 ? Precedence::kAllRanks : Precedence::kInRankOrder;
}

// The lowest target on which a later lock may pass that request; kNoRank if on none. `lowest_held`
// gives the lowest rank that is locked exclusively, or kNoRank.
template <class LowestHeld>
Rank lowest_to_pass(Nanos waited, LowestHeld lowest_held) {
  const Precedence precedence = precedence_after(waited);
  if (precedence == Precedence::kInRankOrder) return std::min(lowest_held() + 1, kNoRank);
  return precedence == Precedence::kNone ? 0 : kNoRank;
}

}  // namespace sluice::rma
