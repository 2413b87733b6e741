#include "ompi/rma/lock_all.h"

namespace sluice::rma {

LockAll::LockAll(sluice::Window& window)
    : window_(window),
      signals_(window.group.all_local ? nullptr : window.channels.signals()),
      word_(window.node.control(0).mode),
      holds_(window.control().mode_holds) {}

void LockAll::enter(LockMode mode, const std::function<bool()>& holds_lock) {
  const Awaited awaited{Counter::kLockWaitNs, signals_ ? signals_->tree.parent() : 0,
                        mode == LockMode::kShared ? "the end of all ranks' exclusive locks"
                                                  : "the end of all ranks' MPI_Win_lock_all"};
  signals_ ? enter_tree(mode, awaited, holds_lock) : enter_word(mode, awaited, holds_lock);
}

void LockAll::enter_tree(LockMode mode, Awaited awaited, const std::function<bool()>& holds_lock) {
  LockTree& tree = signals_->tree;
  LockTree::Waiter waiter{mode, holds_lock()};
  try {
    signals_->change_tree([&] { tree.enqueue(waiter); });
    wait_until(window_, awaited, [&] {
      if (!waiter.urgent && holds_lock()) signals_->change_tree([&] { waiter.urgent = true; });
      return waiter.entered.load();
    });
  } catch (...) {
    signals_->change_tree([&] { tree.forget(waiter); });
    throw;
  }
}

void LockAll::enter_word(LockMode mode, Awaited awaited, const std::function<bool()>& holds_lock) {
  const NodeMemory& node = window_.node;
  const auto all_left = [&] {
    size_t place = 0;
    while (place < node.size() && node.control(place).mode_holds == 0) ++place;
    return place == node.size();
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
