#include "opal/engine/stall.h"

namespace sluice {
namespace {

const char* mode_name(LockMode mode) { return mode == LockMode::kShared ? "shared" : "exclusive"; }

// A report stays readable however many ranks are involved.
class Listing {
 public:
  void add(const std::string& item) {
    constexpr size_t kShown = 8;
    if (++count_ <= kShown) text_ += (text_.empty() ? "" : ", ") + item;
    if (count_ == kShown + 1) text_ += ", ...";
  }
  std::string str() const { return count_ == 0 ? "none" : text_; }

 private:
  std::string text_;
  size_t count_ = 0;
};

std::string describe_lock(const Control& control) {
  const LockWord::Census census = control.lock.census();
  const std::string holder = census.writer_inside
                                 ? text("held exclusively by rank ", control.writer.load())
                             : census.readers > 0 ? text("held shared by ", census.readers)
                                                  : "free";
  return text(holder, "; ", census.waiting(), " waiting");
}

std::string describe_outstanding(Window& window, Rank peer) {
  if (const auto place = window.node.place_of(peer)) {
    return text("nothing is outstanding to rank ", peer, ", whose lock is ",
                describe_lock(window.node.control(*place)));
  }
  Channel& channel = window.channels.channel(peer);
  const Guard guard(channel.mutex);
  return text("outstanding to rank ", peer, ": ", channel.outbox.in_flight(), " batches (",
              window.channels.state.config.credits, " credits), ",
              channel.transfers.started() - channel.transfers.retired(), " transfers",
              channel.outbox.granted() ? "" : "; it has not yet granted this epoch");
}

std::string describe_own_locks(const Window& window, Awaited awaited) {
  Listing locks;
  const Signals* signals = window.channels.signals();
  const bool on_node = window.control().mode_holds > 0 &&
                       window.node.control(0).mode.mode() == LockMode::kShared;
  if (on_node || (signals && signals->mode_held() == LockMode::kShared))
    locks.add("holds lock_all");
  for (const Target* target : window.targets()) {
    const LockMode mode = target->access.lock;
    if (mode == LockMode::kNone) continue;
    bool granted = awaited.timer != Counter::kLockWaitNs || awaited.peer != target->rank;
    if (!target->direct()) {
      const Guard guard(target->channel->mutex);
      granted = target->channel->outbox.granted();
    }
    locks.add(
        text(granted ? "holds" : "awaits", " rank ", target->rank, "'s (", mode_name(mode), ")"));
  }
  return locks.str();
}

std::string describe_remote_lockers(const Window& window) {
  Listing lockers;
  for (const Channel* channel : window.channels.channels()) {
    const Guard guard(channel->mutex);
    for (const auto& [verb, mode] : {std::pair{" holds it (", channel->inbox.holds()},
                                     std::pair{" awaits it (", channel->inbox.awaits()}}) {
      if (mode != LockMode::kNone)
        lockers.add(text("rank ", channel->peer, verb, mode_name(mode), ")"));
    }
  }
  return lockers.str();
}

}  // namespace

std::string describe_stall(Window& window, const char* call, Awaited awaited, Nanos waited) {
  return text(window.title(), ": ", call, ": stalled for ", waited / kSecond, " s on ",
              window.peer_name(awaited.peer), ", waiting for ", awaited.what, "\n  ",
              describe_outstanding(window, awaited.peer),
              "\n  locks of this rank as origin: ", describe_own_locks(window, awaited),
              "\n  the lock on this rank's memory is ", describe_lock(window.control()),
              "\n  remote lockers: ", describe_remote_lockers(window));
}

bool report_stalled_requests(Window& window, Nanos now) {
  if (!window.channels.any_active()) return false;
  Process& process = window.process;
  std::optional<std::pair<Nanos, Rank>> oldest;
  for (Channel* channel : window.channels.active()) {
    const Guard guard(channel->mutex);
    const auto since = channel->requests_waiting_since();
    if (since && (!oldest || *since < oldest->first)) oldest = {*since, channel->peer};
  }
  if (!oldest || !is_stall(process.settings, now - oldest->first) ||
      window.requests_reported.exchange(oldest->first) == oldest->first) {
    return false;
  }
  const Awaited awaited{Counter::kFlushWaitNs, oldest->second, "its reply"};
  process.host.log(describe_stall(window, "a request", awaited, now - oldest->first));
  return true;
}

}  // namespace sluice
