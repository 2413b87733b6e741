#include "ompi/rma/lock_all.h"

namespace sluice::rma {

LockAll::LockAll(sluice::Window& window, const EpochMemory& memory)
    : window_(window),
      memory_(memory),
      signals_(window.group.all_local ? nullptr : window.channels.signals()),
      tree_(window.rank(), window.size()),
      word_(memory.locks(0).mode),
      holds_(memory.locks(window.mapped.own_place()).mode_holds) {}

bool LockAll::held() const {
  if (!signals_) return holds_ > 0 && word_.mode() == LockMode::kShared;
  const Guard guard(signals_->mutex());
  return tree_.held_here() == LockMode::kShared;
}

bool LockAll::unsettled() const {
  if (!signals_) return false;
  const Guard guard(signals_->mutex());
  return tree_.unsettled();
}

void LockAll::answer() {
  tree_.step([this](Rank peer, LockTree::Notice notice) {
    signals_->send_notice(peer, wire::Header{.sequence = notice.grant,
                                             .phase = notice.version,
                                             .kind = wire::Kind::kNotice,
                                             .flags = notice.flags});
  });
}

void LockAll::enter(LockMode mode, const std::function<bool()>& holds_lock) {
  const Awaited awaited{Counter::kLockWaitNs, signals_ ? tree_.parent() : 0,
                        mode == LockMode::kShared ? "the end of all ranks' exclusive locks"
                                                  : "the end of all ranks' MPI_Win_lock_all"};
  signals_ ? enter_tree(mode, awaited, holds_lock) : enter_word(mode, awaited, holds_lock);
}

void LockAll::enter_tree(LockMode mode, Awaited awaited, const std::function<bool()>& holds_lock) {
  LockTree::Waiter waiter{mode, holds_lock()};
  try {
    change_tree([&] { tree_.enqueue(waiter); });
    wait_until(window_, awaited, [&] {
      if (!waiter.urgent && holds_lock()) change_tree([&] { waiter.urgent = true; });
      return waiter.entered.load();
    });
  } catch (...) {
    change_tree([&] { tree_.forget(waiter); });
    throw;
  }
}

void LockAll::enter_word(LockMode mode, Awaited awaited, const std::function<bool()>& holds_lock) {
  const HostMemory& mapped = window_.mapped;
  const auto all_left = [&] {
    size_t place = 0;
    while (place < mapped.size() && memory_.locks(place).mode_holds == 0) ++place;
    return place == mapped.size();
  };
  ModeWord::Ticket ticket;
  bool urgent = false;
  wait_until(window_, awaited, [&] {
    urgent = urgent || holds_lock();
    return word_.advance(mode, ticket, urgent, holds_, all_left);
  });
  if (urgent && word_.recalled() && ticket == word_.turn()) turn_passed_in_ = word_.turn();
}

}  // namespace sluice::rma
