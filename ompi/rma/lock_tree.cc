#include "ompi/rma/lock_tree.h"

#include <algorithm>
#include <utility>

namespace sluice::rma {

LockTree::LockTree(Rank rank, Rank ranks, std::function<Rank()> lowest_held)
    : rank_(rank),
      lowest_held_(std::move(lowest_held)),
      children_(std::min(kChildren, ranks - std::min(ranks, rank * kChildren + 1))) {}

// A report that crossed a grant is dropped, as the child reports again once it has that grant. So a
// pair has at most one grant on its way.
void LockTree::receive(Rank from, Notice notice) {
  const uint8_t modes = notice.flags & kModes;
  if (const Rank place = from - (rank_ * kChildren + 1); place < children_.size()) {
    Child& child = children_[place];
    if (static_cast<int16_t>(notice.version - child.version) <= 0) return;
    child.version = notice.version;
    if (notice.grant != child.grants) return;
    child.report = {modes, !(notice.flags & kReleased), notice.lowest, notice.highest_wanted};
  } else if (from == parent() && rank_ != 0) {
    if (modes != 0) {
      mode_ = modes == bit(LockMode::kShared) ? LockMode::kShared : LockMode::kExclusive;
      holds_ = true;
      grants_ = notice.grant;
      granted_from_ = notice.lowest;
      reported_ = {};
      if (last_recalled_ != grants_) last_recalled_.reset();
    }
    if (notice.flags & kRecall) last_recalled_ = notice.grant;
  }
}

LockTree::Report LockTree::report() const {
  Report all{.holds = holds_};
  const bool waits_for_writers = recalled() && mode_ == LockMode::kExclusive;
  if (waits_for_writers && own_.load() >= kOneHolder) all.lowest_held = lowest_held_();
  for (const Waiter* waiter : waiters_) {
    all.wants |= bit(waiter->mode);
    all.highest_wanted = std::max(all.highest_wanted, waiter->target);
  }
  for (const Child& child : children_) {
    all.wants |= child.report.wants;
    all.highest_wanted = std::max(all.highest_wanted, child.report.highest_wanted);
    all.lowest_held = std::min(all.lowest_held, child.report.lowest_held);
  }
  return all;
}

LockMode LockTree::awaited() const {
  if (recalled()) return other(mode_);
  const uint8_t wants = report().wants;
  if (wants == 0) return LockMode::kNone;
  return wants & bit(LockMode::kExclusive) ? LockMode::kExclusive : LockMode::kShared;
}

// Lets in those who wait for the present mode, here and below, from that target up.
void LockTree::admit(Rank lowest) {
  if (!recalled()) own_.fetch_or(bit(mode_));
  std::erase_if(waiters_, [&](Waiter* waiter) {
    if (waiter->mode != mode_ || waiter->target < lowest) return false;
    own_ += kOneHolder;
    waiter->entered = true;
    return true;
  });
  for (Child& child : children_) {
    if (!(child.report.wants & bit(mode_)) || child.report.highest_wanted < lowest) continue;
    child.report = {};
    child.recalled = recalled();
    const auto flags = static_cast<uint8_t>(bit(mode_) | (recalled() ? kRecall : 0));
    outgoing_.push_back(
        {rank_of(child), {.flags = flags, .grant = ++child.grants, .lowest = lowest}});
  }
}

// Passes a recall on, and returns whether this rank and all below it have left the mode.
bool LockTree::vacated() {
  bool empty = own_.fetch_and(~uint32_t{kModes}) < kOneHolder;
  for (Child& child : children_) {
    if (!child.report.holds) continue;
    empty = false;
    if (!std::exchange(child.recalled, true))
      outgoing_.push_back({rank_of(child), {kRecall, child.grants}});
  }
  return empty;
}

std::vector<LockTree::Outgoing> LockTree::step(Nanos now) {
  rank_ == 0 ? step_at_root(now) : step_below_root();
  return std::exchange(outgoing_, {});
}

void LockTree::step_below_root() {
  if (const auto lowest = std::exchange(granted_from_, std::nullopt)) admit(*lowest);
  if (holds_ && !recalled()) admit(0);
  if (recalled() && vacated()) holds_ = false;
  const Report state = report();
  if (std::exchange(reported_, state) == state) return;
  const auto flags = static_cast<uint8_t>(state.wants | (state.holds ? 0 : kReleased));
  outgoing_.push_back(
      {parent(), {flags, grants_, ++version_, state.lowest_held, state.highest_wanted}});
}

void LockTree::step_at_root(Nanos now) {
  const auto admit_all = [&] {
    if (report().wants & ~bit(mode_)) {
      last_recalled_ = grants_;
      recalled_at_ = now;
    }
    admit(0);
  };
  if (!recalled()) admit_all();
  while (recalled() && vacated()) {
    mode_ = other(mode_);
    last_recalled_.reset();
    admit_all();
  }
  if (recalled()) admit(lowest_to_pass(now - recalled_at_, [&] { return report().lowest_held; }));
}

}  // namespace sluice::rma
