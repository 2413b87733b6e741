#include "ompi/rma/window_mode.h"

namespace sluice::rma {
namespace {

wire::Header to_header(LockTree::Notice notice) {
  return wire::Header{.sequence = notice.lowest,
                      .phase = uint32_t{notice.grant} << 16 | notice.version,
                      .reply_bytes = notice.highest_wanted,
                      .kind = wire::Kind::kNotice,
                      .flags = notice.flags};
}

LockTree::Notice from_header(const wire::Header& header) {
  return {.flags = header.flags,
          .grant = static_cast<uint16_t>(header.phase >> 16),
          .version = static_cast<uint16_t>(header.phase),
          .lowest = header.sequence,
          .highest_wanted = header.reply_bytes};
}

}  // namespace

WindowMode::WindowMode(sluice::Window& window, const EpochMemory& memory)
    : window_(window),
      memory_(memory),
      signals_(window.group().all_local ? nullptr : window.channels().signals()),
      tree_(window.rank(), window.size(), [this] { return lowest_held(); }),
      word_(memory.locks(0).mode),
      holds_(memory.locks(window.mapped().own_place()).mode_holds) {}

std::optional<size_t> WindowMode::first_held_place() const {
  for (size_t place = 0; place < window_.mapped().size(); ++place) {
    if (memory_.locks(place).lock.census().writer_inside) return place;
  }
  return {};
}

Rank WindowMode::lowest_held() const {
  const auto place = first_held_place();
  return place ? window_.mapped().rank_at(*place) : kNoRank;
}

bool WindowMode::enter_slowly(Entry& entry, LockMode mode, Rank target) {
  const bool entered =
      signals_ ? advance_in_tree(entry, mode, target) : advance_in_word(entry, mode, target);
  entry.waiting_ = !entered;
  return entered;
}

bool WindowMode::advance_in_word(Entry& entry, LockMode mode, Rank target) {
  const auto all_left = [&] {
    size_t place = 0;
    while (place < window_.mapped().size() && memory_.locks(place).mode_holds == 0) ++place;
    return place == window_.mapped().size();
  };
  const auto may_pass = [&](Nanos waited) {
    return target >= lowest_to_pass(waited, [&] { return lowest_held(); });
  };
  return word_.advance(mode, entry.ticket_, holds_, window_.process().runtime.now(), all_left,
                       may_pass);
}

// This may run under any worker's lock, so the tree's step is left to the next poll.
bool WindowMode::advance_in_tree(Entry& entry, LockMode mode, Rank target) {
  LockTree::Waiter& waiter = entry.waiter_;
  if (entry.waiting_) return waiter.entered;
  {
    const Guard guard(tree_mutex_);
    waiter.mode = mode;
    waiter.target = target;
    waiter.entered = false;
    tree_.enqueue(waiter);
  }
  signals_->serve_at_next_poll();
  return false;
}

void WindowMode::abandon(Entry& entry) {
  const Guard guard(tree_mutex_);
  tree_.forget(entry.waiter_);
}

void WindowMode::tell_others() {
  const Guard guard(signals_->mutex());
  signals_->serve();
}

void WindowMode::receive(const wire::Header& notice) {
  const Guard guard(tree_mutex_);
  tree_.receive(notice.source, from_header(notice));
}

void WindowMode::answer() {
  if (!signals_) return;
  std::unique_lock lock(tree_mutex_);
  const std::vector<LockTree::Outgoing> outgoing = tree_.step(window_.process().runtime.now());
  const bool steps_on = tree_.recalled() && !window_.lost();
  lock.unlock();
  for (const auto& [peer, notice] : outgoing) signals_->send_notice(peer, to_header(notice));
  if (steps_on) signals_->serve_at_next_poll();
}

bool WindowMode::unsettled() const {
  const Guard guard(tree_mutex_);
  return tree_.awaited() != LockMode::kNone;
}

std::string WindowMode::describe() const {
  const Guard guard(tree_mutex_);
  const LockMode awaited = signals_ ? tree_.awaited() : word_.awaited();
  if (awaited == LockMode::kNone) return "";
  if (awaited == LockMode::kExclusive)
    return "\n  an exclusive lock waits for the ranks that hold lock_all";
  const auto place = first_held_place();
  return text("\n  a lock_all waits for the ranks that hold exclusive locks",
              place ? text("; rank ", memory_.locks(*place).writer.load(), " holds rank ",
                           window_.mapped().rank_at(*place), "'s")
                    : "");
}

}  // namespace sluice::rma
