#include "ompi/rma/lock_tree.h"

#include <algorithm>
#include <utility>

namespace sluice::rma {

LockTree::LockTree(Rank rank, Rank ranks)
    : rank_(rank), children_(std::min(kChildren, ranks - std::min(ranks, rank * kChildren + 1))) {}

// A pair has at most one grant on its way. Its recall may overtake it.
void LockTree::receive(Rank from, Notice notice) {
  const uint8_t wants = notice.flags & kWants;
  if (const Rank place = from - (rank_ * kChildren + 1); place < children_.size()) {
    Child& child = children_[place];
    if (at_least(child.version, notice.version)) return;
    const bool crossed_a_grant = notice.grant != child.grants;
    child.version = notice.version;
    child.wants = crossed_a_grant ? wants & ~child.answered : wants;
    child.holds = crossed_a_grant || !(notice.flags & kReleased);
  } else if (from == parent() && rank_ != 0) {
    changed_ |= (notice.flags & kChanged) != 0;
    if (notice.flags & kRecall) last_recalled_ = notice.grant;
    if (wants == 0) return;
    mode_ = wants & bits(LockMode::kShared) ? LockMode::kShared : LockMode::kExclusive;
    grants_ = notice.grant;
    granted_ = wants;
    holds_ = true;
    told_ &= ~(wants | kReleased);
  }
}

uint8_t LockTree::wanted() const {
  uint8_t wants = 0;
  for (const Waiter* waiter : waiters_) wants |= (waiter->urgent ? urgent_bit : bit)(waiter->mode);
  for (const Child& child : children_) wants |= child.wants;
  return wants;
}

// Lets in those who wait for the present mode: all of them, or only the urgent.
void LockTree::admit(uint8_t wants, const Send& send) {
  const bool in_turn = wants == bits(mode_);
  if (!recalled()) own_.fetch_or(bit(mode_));
  std::erase_if(waiters_, [&](Waiter* waiter) {
    if (waiter->mode != mode_ || !(in_turn || waiter->urgent)) return false;
    if (!in_turn) ahead_ = true;
    own_ += kOneHolder;
    waiter->entered = true;
    return true;
  });
  for (Child& child : children_) {
    if (!(child.wants & wants)) continue;
    child.wants &= ~wants;
    child.answered = wants;
    child.holds = true;
    child.recalled = recalled();
    child.ahead |= !in_turn;
    send(rank_of(child),
         {static_cast<uint8_t>(wants | (recalled() ? kRecall : 0)), ++child.grants});
  }
}

// Passes a recall on, and returns whether this rank and all below it have left the mode.
bool LockTree::vacated(const Send& send) {
  bool empty = own_.fetch_and(~uint32_t{kModes}) < kOneHolder;
  for (Child& child : children_) {
    if (!child.holds) continue;
    empty = false;
    if (!std::exchange(child.recalled, true)) send(rank_of(child), {kRecall, child.grants});
  }
  return empty;
}

void LockTree::announce_change(const Send& send) {
  ahead_ = false;
  for (Child& child : children_) {
    if (std::exchange(child.ahead, false)) send(rank_of(child), {kChanged, child.grants});
  }
}

void LockTree::step(const Send& send) {
  if (rank_ == 0) return step_at_root(send);
  if (std::exchange(changed_, false)) announce_change(send);
  if (granted_ != 0) admit(std::exchange(granted_, 0), send);
  if (holds_ && !recalled()) admit(bits(mode_), send);
  if (holds_ && recalled() && vacated(send)) holds_ = false;
  const uint8_t state = wanted() | (holds_ ? 0 : kReleased);
  if (std::exchange(told_, state) != state) send(parent(), {state, grants_, ++version_});
}

// The root grants to itself, and recalls from itself. The two modes take turns.
void LockTree::step_at_root(const Send& send) {
  const auto admit_in_turn = [&] {
    if (wanted() & ~bits(mode_)) last_recalled_ = grants_;
    admit(bits(mode_), send);
  };
  if (!recalled()) admit_in_turn();
  while (recalled() && vacated(send)) {
    mode_ = mode_ == LockMode::kShared ? LockMode::kExclusive : LockMode::kShared;
    ++grants_;
    announce_change(send);
    admit_in_turn();
  }
  if (recalled()) admit(urgent_bit(mode_), send);
}

}  // namespace sluice::rma
